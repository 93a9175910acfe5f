// Versions, names and ABI facts agree with the header, and MPI_Alloc_mem honours its alignment hint.
// area: core
// ranks: 1
#include <mpi.h>
#include "check.h"

static int number(MPI_Info info, const char *key) {
    char value[16];
    int found;
    OK(MPI_Info_get(info, key, sizeof value - 1, value, &found));
    CHECK(found);
    return atoi(value);
}

static void check_abi(void) {
    MPI_Info info;
    int major, minor, bytes, truth, falsity, is_set;
    OK(MPI_Abi_get_version(&major, &minor));
    CHECK(major == MPI_ABI_VERSION && minor == MPI_ABI_SUBVERSION);
    OK(MPI_Abi_get_info(&info));
    CHECK(number(info, "mpi_aint_size") == sizeof(MPI_Aint) && number(info, "mpi_count_size") == sizeof(MPI_Count));
    OK(MPI_Info_free(&info));
    OK(MPI_Abi_get_fortran_info(&info));
    OK(MPI_Type_size(MPI_DOUBLE_PRECISION, &bytes));
    CHECK(number(info, "mpi_double_precision_size") == bytes);
    CHECK(MPI_Abi_set_fortran_info(info) == MPI_ERR_ABI);
    OK(MPI_Info_free(&info));
    OK(MPI_Abi_get_fortran_booleans(sizeof truth, &truth, &falsity, &is_set));
    CHECK(is_set && truth == 1 && falsity == 0);
}

static void check_memory(void) {
    MPI_Info info;
    char *memory;
    OK(MPI_Info_create(&info));
    OK(MPI_Info_set(info, "mpi_minimum_memory_alignment", "65536"));
    OK(MPI_Alloc_mem(100, info, &memory));
    CHECK((uintptr_t)memory % 65536 == 0);
    memset(memory, 1, 100);
    OK(MPI_Free_mem(memory));
    CHECK(MPI_Free_mem(memory) == MPI_ERR_BASE);
    CHECK(MPI_Alloc_mem(-1, info, &memory) == MPI_ERR_ARG);
    CHECK(MPI_Alloc_mem(INTPTR_MAX, info, &memory) == MPI_ERR_NO_MEM);
    OK(MPI_Info_free(&info));
}

int main(void) {
    char text[MPI_MAX_LIBRARY_VERSION_STRING], host[MPI_MAX_PROCESSOR_NAME];
    MPI_Info hardware;
    int major, minor, length, found;
    OK(MPI_Get_version(&major, &minor));
    CHECK(major == MPI_VERSION && minor == MPI_SUBVERSION);
    OK(MPI_Get_library_version(text, &length));
    CHECK(strstr(text, "Tutti") == text && length == (int)strlen(text));

    start(1);
    OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
    OK(MPI_Get_processor_name(text, &length));
    OK(gethostname(host, sizeof host));
    CHECK(strcmp(text, host) == 0 && MPI_Wtick() > 0);
    OK(MPI_Pcontrol(1, "ignored"));
    OK(MPI_Get_hw_resource_info(&hardware));
    OK(MPI_Info_get(hardware, "hwloc://Machine", 10, text, &found));
    CHECK(found && strcmp(text, "true") == 0);
    OK(MPI_Info_free(&hardware));
    check_abi();
    check_memory();
    return finish();
}

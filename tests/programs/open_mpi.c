/* What is special about Open MPI's ABI. It is built with Open MPI's header, and runs on two ranks. */
#include <mpi.h>
#include <mpi-ext.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(holds) ((holds) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #holds), exit(1)))

static int rank;

static void handles(void) {
    static char garbage[512];
    MPI_Comm wild[] = {0, (MPI_Comm)8, (MPI_Comm)-2, (MPI_Comm)-1, (MPI_Comm)garbage, (MPI_Comm)MPI_INT, MPI_COMM_NULL,
                       (MPI_Comm)((char *)MPI_COMM_WORLD + 8), MPI_Comm_f2c(3), MPI_Comm_f2c(-1)};
    int size;
    for (size_t i = 0; i < sizeof wild / sizeof *wild; i++) CHECK(MPI_Comm_size(wild[i], &size) == MPI_ERR_COMM);
    CHECK(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRHANDLER_NULL) == MPI_ERR_ARG);

    MPI_Comm copy;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    CHECK(MPI_Comm_f2c(MPI_Comm_c2f(copy)) == copy);
    MPI_Comm_free(&copy);
    CHECK(copy == MPI_COMM_NULL && MPI_Comm_c2f(copy) == 2 && MPI_Comm_f2c(0) == MPI_COMM_WORLD);
    CHECK(MPI_Type_c2f(MPI_DOUBLE) == 46 && MPI_Type_f2c(39) == MPI_INT && MPI_Op_f2c(3) == MPI_SUM);
    CHECK(MPI_Request_f2c(0) == MPI_REQUEST_NULL && MPI_File_c2f(MPI_FILE_NULL) == 0);
}

static void statuses(void) {
    int data[3] = {1, 2, 3}, count;
    MPI_Status status, back;
    MPI_Fint fortran[6];
    MPI_Sendrecv_replace(data, 3, MPI_INT, 1 - rank, 7, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    MPI_Status_c2f(&status, fortran);
    MPI_Status_f2c(fortran, &back);
    MPI_Get_count(&back, MPI_INT, &count);
    CHECK(fortran[0] == 1 - rank && fortran[1] == 7 && count == 3 && status._ucount == sizeof data);
    MPI_Recv(data, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &status);
    CHECK(status.MPI_SOURCE == MPI_PROC_NULL && status.MPI_TAG == MPI_ANY_TAG);
    CHECK(MPI_F_STATUS_IGNORE && MPI_F_STATUS_IGNORE != MPI_F_STATUSES_IGNORE);
}

static void attributes(void) {
    int key, flag, *value;
    MPI_Comm copy;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_HOST, &value, &flag);
    CHECK(flag && *value == MPI_PROC_NULL);
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, &rank);
    MPI_Comm_dup(MPI_COMM_SELF, &copy);
    MPI_Comm_get_attr(copy, key, &value, &flag);
    CHECK(flag && value == &rank);
    MPI_Comm_free(&copy);
    MPI_Comm_free_keyval(&key);
    CHECK(key == MPI_KEYVAL_INVALID);
    CHECK(MPI_COMM_NULL_COPY_FN(MPI_COMM_SELF, 0, NULL, NULL, &value, &flag) == MPI_SUCCESS && !flag);
}

static void hints(void) {
    MPI_Info info;
    char key[MPI_MAX_INFO_KEY];
    int count, len, flag;
    MPI_Comm_get_info(MPI_COMM_WORLD, &info);
    MPI_Info_get_nkeys(info, &count);
    CHECK(count > 0);
    while (count--) {
        MPI_Info_get_nthkey(info, count, key);
        MPI_Info_get_valuelen(info, key, &len, &flag);
        CHECK(flag);
    }
    MPI_Info_free(&info);
}

static void removed_calls(void) {
    /* Not every header defines MPI_UB, but old binaries use its object. */
    extern struct ompi_predefined_datatype_t ompi_mpi_ub;
    MPI_Datatype padded, upper = (MPI_Datatype)&ompi_mpi_ub;
    MPI_Aint extent;
    MPI_Type_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 24}, (MPI_Datatype[]){MPI_INT, upper}, &padded);
    MPI_Type_extent(padded, &extent);
    CHECK(extent == 24);
    MPI_Type_free(&padded);
}

static void extensions(void) {
    MPI_Comm part;
    int size, value = rank + 1;
    for (int type = OMPI_COMM_TYPE_HWTHREAD; type <= OMPI_COMM_TYPE_CLUSTER; type++) {
        CHECK(MPI_Comm_split_type(MPI_COMM_WORLD, type, 0, MPI_INFO_NULL, &part) == MPI_SUCCESS);
        CHECK(MPI_Comm_size(part, &size) == MPI_SUCCESS && (size == 2 || type < OMPI_COMM_TYPE_BOARD));
        MPI_Comm_free(&part);
    }
    CHECK(MPIX_Query_cuda_support() == 0);
#if OMPI_MAJOR_VERSION == 4
    MPI_Request request;
    MPIX_Allreduce_init(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    CHECK(value == 3 && request == MPI_REQUEST_NULL);
#else
    MPI_Group failed;
    value |= 4;
    CHECK(MPIX_Comm_agree(MPI_COMM_WORLD, &value) == MPI_SUCCESS && value == 4);
    CHECK(MPIX_Comm_is_revoked(MPI_COMM_WORLD, &value) == MPI_SUCCESS && !value);
    CHECK(MPIX_Comm_get_failed(MPI_COMM_WORLD, &failed) == MPI_SUCCESS && failed == MPI_GROUP_EMPTY);
    CHECK(MPIX_Comm_shrink(MPI_COMM_WORLD, &part) == MPI_SUCCESS && MPI_Comm_free(&part) == MPI_SUCCESS);
    CHECK(MPIX_Comm_revoke(MPI_COMM_WORLD) == MPI_ERR_UNSUPPORTED_OPERATION);
    CHECK(MPI_Error_class(MPIX_ERR_REVOKED, &value) == MPI_SUCCESS && value == MPIX_ERR_REVOKED);
    CHECK(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_FT, &failed, &value) == MPI_SUCCESS && !value);
#endif
}

int main(void) {
    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    int len, version, subversion;
    MPI_Init(NULL, NULL);
    MPI_Get_library_version(library, &len);
    MPI_Get_version(&version, &subversion);
    CHECK(!strncmp(library, "Tutti", 5) && version == MPI_VERSION && subversion == MPI_SUBVERSION);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    handles();
    statuses();
    attributes();
    hints();
    removed_calls();
    extensions();
    MPI_Finalize();
    puts("ok");
}

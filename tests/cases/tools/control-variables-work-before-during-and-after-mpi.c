// Errors come back as codes although the handler is fatal.
// area: tools
// ranks: 2
// flags: --mca wait_spin_microseconds 77
// stderr: algorithm ring
#include <mpi.h>
#include "check.h"

static MPI_T_cvar_handle control(const char *name, MPI_Datatype wanted, MPI_T_enum *words) {
    int index, count, bind;
    MPI_Datatype datatype;
    MPI_T_cvar_handle handle;
    OK(MPI_T_cvar_get_index(name, &index));
    OK(MPI_T_cvar_get_info(index, NULL, NULL, NULL, &datatype, words, NULL, NULL, &bind, NULL));
    CHECK(datatype == wanted && bind == MPI_T_BIND_NO_OBJECT);
    OK(MPI_T_cvar_handle_alloc(index, NULL, &handle, &count));
    return handle;
}

static void each_variable_is_readable_and_in_one_category(void) {
    int variables, categories, members, listed = 0, count;
    OK(MPI_T_cvar_get_num(&variables));
    OK(MPI_T_category_get_num(&categories));
    for (int category = 0; category < categories; category++) {
        int indices[variables];
        OK(MPI_T_category_get_info(category, NULL, NULL, NULL, NULL, &members, NULL, NULL));
        OK(MPI_T_category_get_cvars(category, variables, indices));
        for (int i = 0; i < members; i++, listed++) {
            MPI_T_cvar_handle handle;
            OK(MPI_T_cvar_handle_alloc(indices[i], NULL, &handle, &count));
            long long value[count];
            OK(MPI_T_cvar_read(handle, value));
            OK(MPI_T_cvar_handle_free(&handle));
            CHECK(MPI_T_cvar_read(handle, value) == MPI_T_ERR_INVALID_HANDLE);
        }
    }
    CHECK(listed == variables);
}

int main(void) {
    int number, provided, length = 5;
    unsigned long long large;
    char text[MPI_MAX_ERROR_STRING];
    MPI_T_enum words;
    CHECK(MPI_T_cvar_get_num(&number) == MPI_T_ERR_NOT_INITIALIZED);
    OK(MPI_T_init_thread(MPI_THREAD_MULTIPLE, &provided));
    CHECK(provided == MPI_THREAD_MULTIPLE);
    OK(MPI_T_cvar_read(control("wait_spin_microseconds", MPI_UNSIGNED_LONG_LONG, NULL), &large));
    CHECK(large == 77);
    MPI_T_cvar_handle algorithm = control("coll_allreduce_algorithm", MPI_CHAR, NULL);
    CHECK(MPI_T_cvar_write(algorithm, "guess") == MPI_T_ERR_INVALID);
    OK(MPI_T_cvar_write(algorithm, "Ring"));
    OK(MPI_T_cvar_write(control("coll_base_verbose", MPI_UNSIGNED, NULL), (unsigned[]){1}));
    OK(MPI_T_cvar_read(control("coll_allreduce_algorithm_index", MPI_INT, &words), &number));
    OK(MPI_T_enum_get_item(words, number, NULL, text, &length));
    CHECK(strcmp(text, "ring") == 0 && length == 5);
    OK(MPI_T_finalize());

    start(2);
    exercise(WORLD);
    OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided));
    CHECK(MPI_T_cvar_read(algorithm, text) == MPI_T_ERR_INVALID_HANDLE);
    CHECK(MPI_T_cvar_get_num(NULL) == MPI_T_ERR_INVALID);
    CHECK(MPI_T_cvar_get_index("nonsense", &number) == MPI_T_ERR_INVALID_NAME);
    OK(MPI_Error_string(MPI_T_ERR_INVALID_NAME, text, &length));
    CHECK(strstr(text, "nonsense") && class_of(MPI_T_ERR_INVALID_NAME) == MPI_T_ERR_INVALID_NAME);
    CHECK(MPI_T_cvar_handle_alloc(-1, NULL, &algorithm, &number) == MPI_T_ERR_INVALID_INDEX);
    CHECK(MPI_T_cvar_write(control("tag_output", MPI_CHAR, NULL), "true") == MPI_T_ERR_CVAR_SET_NEVER);
    CHECK(MPI_T_cvar_write(control("coll_stage_limit", MPI_UNSIGNED_LONG_LONG, NULL), &large) == MPI_T_ERR_CVAR_SET_NEVER);

    // Above the new limit, a send waits for its receive.
    MPI_Request request;
    OK(MPI_T_cvar_write(control("shm_eager_limit", MPI_UNSIGNED_LONG_LONG, NULL), (unsigned long long[]){64}));
    OK(MPI_Isend(text, 100, MPI_CHAR, rank, 0, WORLD, &request));
    OK(MPI_Test(&request, &number, MPI_STATUS_IGNORE));
    CHECK(!number);
    OK(MPI_Recv(text + 100, 100, MPI_CHAR, rank, 0, WORLD, MPI_STATUS_IGNORE));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    OK(MPI_Finalize());

    each_variable_is_readable_and_in_one_category();
    OK(MPI_T_finalize());
    CHECK(MPI_T_finalize() == MPI_T_ERR_NOT_INITIALIZED);
    return passed();
}

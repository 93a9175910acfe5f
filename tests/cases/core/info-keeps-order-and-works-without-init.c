// Info objects keep their keys in order, cut values to the caller's buffer, and work before and after MPI.
// area: core
// ranks: 2
#include <mpi.h>
#include "check.h"

static void use_info(void) {
    MPI_Info info, copy, environment;
    char text[MPI_MAX_INFO_VAL + 1];
    int count, found, length;
    OK(MPI_Info_create(&info));
    OK(MPI_Info_set(info, "b", "first"));
    OK(MPI_Info_set(info, "a", "caf\xe9"));
    OK(MPI_Info_set(info, "c", ""));
    OK(MPI_Info_set(info, "b", "second"));
    OK(MPI_Info_dup(info, &copy));
    OK(MPI_Info_delete(info, "a"));
    OK(MPI_Info_get_nkeys(info, &count));
    CHECK(count == 2);
    OK(MPI_Info_get_nthkey(copy, 0, text));
    CHECK(strcmp(text, "b") == 0);
    OK(MPI_Info_get(copy, "a", MPI_MAX_INFO_VAL, text, &found));
    CHECK(found && strcmp(text, "caf\xe9") == 0);
    OK(MPI_Info_get(copy, "b", 3, text, &found));
    CHECK(found && strcmp(text, "sec") == 0);
    length = 3;
    OK(MPI_Info_get_string(copy, "b", &length, text, &found));
    CHECK(found && length == 7 && strcmp(text, "se") == 0);
    length = 0;
    OK(MPI_Info_get_string(copy, "c", &length, NULL, &found));
    CHECK(found && length == 1);
    OK(MPI_Info_get_valuelen(info, "a", &length, &found));
    CHECK(!found);
    OK(MPI_Info_create_env(0, NULL, &environment));
    OK(MPI_Info_get(environment, "maxprocs", MPI_MAX_INFO_VAL, text, &found));
    CHECK(found && strcmp(text, "2") == 0);
    OK(MPI_Info_free(&environment));
    OK(MPI_Info_free(&copy));
    OK(MPI_Info_free(&info));
    CHECK(info == MPI_INFO_NULL);
}

static void misuse_info(void) {
    MPI_Info info, environment = MPI_INFO_ENV;
    char text[MPI_MAX_INFO_VAL + 2] = {0};
    memset(text, 'x', sizeof text - 1);
    OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
    OK(MPI_Info_create(&info));
    CHECK(MPI_Info_set(info, text, "value") == MPI_ERR_INFO_KEY);
    CHECK(MPI_Info_set(info, "", "value") == MPI_ERR_INFO_KEY);
    CHECK(MPI_Info_set(info, "key", text) == MPI_ERR_INFO_VALUE);
    CHECK(MPI_Info_delete(info, "key") == MPI_ERR_INFO_NOKEY);
    CHECK(MPI_Info_get_nthkey(info, 0, text) == MPI_ERR_ARG);
    CHECK(MPI_Info_set(MPI_INFO_NULL, "key", "value") == MPI_ERR_INFO);
    CHECK(MPI_Info_free(&environment) == MPI_ERR_INFO);
    OK(MPI_Info_free(&info));
}

int main(void) {
    use_info();
    start(2);
    use_info();
    misuse_info();
    OK(MPI_Finalize());
    use_info();
    return passed();
}

// Added classes, codes and strings can be read back and removed, and a returned code's string names the cause.
// area: core
// ranks: 1
#include <mpi.h>
#include "check.h"

static int last_used(void) {
    int *value, found;
    OK(MPI_Comm_get_attr(WORLD, MPI_LASTUSEDCODE, &value, &found));
    CHECK(found);
    return *value;
}

int main(void) {
    char text[MPI_MAX_ERROR_STRING];
    int added_class, code, length;
    OK(MPI_Add_error_class(&added_class));
    start(1);
    OK(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN));
    CHECK(added_class > MPI_ERR_LASTCODE && last_used() == added_class);
    OK(MPI_Add_error_code(added_class, &code));
    OK(MPI_Add_error_string(code, "the mesh is tangled"));
    OK(MPI_Error_string(code, text, &length));
    CHECK(class_of(code) == added_class && strcmp(text, "the mesh is tangled") == 0 && length == 19);

    CHECK(MPI_Add_error_string(MPI_ERR_TAG, "mine") == MPI_ERR_ARG);
    CHECK(MPI_Remove_error_class(added_class) == MPI_ERR_ARG);
    CHECK(MPI_Remove_error_code(code) == MPI_ERR_ARG);
    OK(MPI_Remove_error_string(code));
    OK(MPI_Remove_error_code(code));
    OK(MPI_Remove_error_class(added_class));
    CHECK(MPI_Error_string(code, text, &length) == MPI_ERR_ARG && last_used() == MPI_ERR_LASTCODE);

    CHECK(MPI_Send(NULL, 0, MPI_INT, 4711, 0, WORLD) == MPI_ERR_RANK);
    OK(MPI_Error_string(MPI_ERR_RANK, text, &length));
    CHECK(strstr(text, "MPI_ERR_RANK") && strstr(text, "MPI_Send") && strstr(text, "4711"));
    return finish();
}

// A callback's failure reaches the caller and keeps the attribute; a callback may delete other attributes and its own.
// At finalize a failure is a warning, and the remaining callbacks still run.
// area: core
// ranks: 1
// stderr: warning: deleting attributes in MPI_Finalize failed with MPI_ERR_IO
#include <mpi.h>
#include "check.h"

static int verdict = MPI_ERR_IO, deleted, counted_key;

static int refuse_copy(MPI_Comm comm, int key, void *state, void *in, void *out, int *flag) { return verdict; }
static int refuse_delete(MPI_Comm comm, int key, void *value, void *state) { return verdict; }

static int count(MPI_Comm comm, int key, void *value, void *state) {
    deleted++;
    return MPI_SUCCESS;
}

static int delete_both(MPI_Comm comm, int key, void *value, void *state) {
    OK(MPI_Comm_delete_attr(comm, key));
    return MPI_Comm_delete_attr(comm, counted_key);
}

int main(void) {
    start(1);
    MPI_Comm comm, copy;
    int stubborn_key, nosy_key, type_key, found, *value;
    OK(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN));
    OK(MPI_Comm_create_keyval(MPI_COMM_DUP_FN, count, &counted_key, NULL));
    OK(MPI_Comm_create_keyval(refuse_copy, refuse_delete, &stubborn_key, NULL));
    OK(MPI_Keyval_create(MPI_NULL_COPY_FN, delete_both, &nosy_key, NULL));
    OK(MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, &type_key, NULL));

    OK(MPI_Comm_dup(WORLD, &comm));
    OK(MPI_Comm_set_attr(comm, counted_key, NULL));
    OK(MPI_Comm_set_attr(comm, stubborn_key, &rank));
    CHECK(MPI_Comm_dup(comm, &copy) == MPI_ERR_IO && deleted == 1);
    CHECK(MPI_Comm_set_attr(comm, stubborn_key, &size) == MPI_ERR_IO);
    CHECK(MPI_Comm_free(&comm) == MPI_ERR_IO);
    OK(MPI_Comm_get_attr(comm, stubborn_key, &value, &found));
    CHECK(found && value == &rank);
    verdict = MPI_SUCCESS;
    OK(MPI_Attr_put(comm, nosy_key, NULL));
    OK(MPI_Comm_free(&comm));
    CHECK(deleted == 2);

    CHECK(MPI_Comm_set_attr(WORLD, type_key, NULL) == MPI_ERR_KEYVAL);
    CHECK(MPI_Comm_set_attr(WORLD, MPI_TAG_UB, NULL) == MPI_ERR_KEYVAL);
    CHECK(MPI_Comm_get_attr(WORLD, MPI_KEYVAL_INVALID, &value, &found) == MPI_ERR_KEYVAL);
    OK(MPI_Attr_get(WORLD, MPI_TAG_UB, &value, &found));
    CHECK(found && *value >= 32767);

    verdict = MPI_ERR_IO;
    OK(MPI_Comm_set_attr(WORLD, counted_key, NULL));
    OK(MPI_Comm_set_attr(MPI_COMM_SELF, counted_key, NULL));
    OK(MPI_Comm_set_attr(MPI_COMM_SELF, stubborn_key, NULL));
    OK(MPI_Finalize());
    CHECK(deleted == 4);
    return passed();
}

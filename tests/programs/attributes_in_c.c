// The C side of the case fortran-attributes-cross-languages.
#include <mpi.h>

static int target = 17;

void c_set(MPI_Fint comm, int keyval) { MPI_Comm_set_attr(MPI_Comm_f2c(comm), keyval, &target); }

MPI_Aint c_target_address(void) { return (MPI_Aint)&target; }

static void *get(MPI_Fint comm, int keyval) {
    void *value;
    int found;
    MPI_Comm_get_attr(MPI_Comm_f2c(comm), keyval, &value, &found);
    return found ? value : 0;
}

// C sees a pointer to the integer that Fortran stored.
MPI_Aint c_get_wide(MPI_Fint comm, int keyval) { return *(MPI_Aint *)get(comm, keyval); }

int c_get_narrow(MPI_Fint comm, int keyval) { return *(int *)get(comm, keyval); }

MPI_Fint c_dup(MPI_Fint comm) {
    MPI_Comm copy;
    MPI_Comm_dup(MPI_Comm_f2c(comm), &copy);
    return MPI_Comm_c2f(copy);
}

void c_free(MPI_Fint comm) {
    MPI_Comm handle = MPI_Comm_f2c(comm);
    MPI_Comm_free(&handle);
}

int c_create_keyval(void) {
    int keyval;
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &keyval, 0);
    return keyval;
}

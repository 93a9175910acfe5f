// Every constructor works on an intercommunicator, and a leader's bad argument fails its whole group.
// area: core
// ranks: 5
// simulated: 5
// flags: none
// flags: --mca pretend_nodes 2 --mca pretend_nodes_cyclic 1
#include <mpi.h>
#include "check.h"

// Checks the world ranks of the remote group, by gathering them.
static void expect_remote(MPI_Comm inter, int count, const int members[]) {
    int remote_size, found[5];
    OK(MPI_Comm_remote_size(inter, &remote_size));
    OK(MPI_Allgather(&rank, 1, MPI_INT, found, 1, MPI_INT, inter));
    CHECK(remote_size == count && memcmp(found, members, count * sizeof(int)) == 0);
}

int main(void) {
    start(5);
    OK(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN));
    MPI_Comm side, inter, made;
    MPI_Group local, remote, last;
    int odd = rank % 2, result;
    const int *others = odd ? (int[]){0, 2, 4} : (int[]){1, 3};
    OK(MPI_Comm_split(WORLD, odd, 0, &side));
    CHECK(class_of(MPI_Intercomm_create(side, 1, WORLD, 17, 0, &inter)) == MPI_ERR_RANK);
    OK(MPI_Intercomm_create(side, 1, rank / 2 == 1 ? WORLD : MPI_COMM_NULL, 3 - odd, 0, &inter));
    expect_remote(inter, 2 + odd, others);

    OK(MPI_Comm_group(inter, &local));
    OK(MPI_Comm_remote_group(inter, &remote));
    OK(MPI_Intercomm_create_from_groups(local, 0, remote, 0, "sides", MPI_INFO_NULL, MPI_ERRORS_RETURN, &made));
    expect_remote(made, 2 + odd, others);
    OK(MPI_Comm_compare(inter, made, &result));
    CHECK(result == MPI_CONGRUENT);
    OK(MPI_Comm_dup(inter, &made));
    expect_remote(made, 2 + odd, others);

    // Rank 4 has a colour that nobody on the other side has.
    OK(MPI_Comm_split(inter, rank / 4, -rank, &made));
    CHECK((made == MPI_COMM_NULL) == (rank == 4));
    if (rank != 4) expect_remote(made, 2, (int[]){3 - odd, 1 - odd});
    OK(MPI_Group_incl(local, 1, (int[]){2 - odd}, &last));
    OK(MPI_Comm_create(inter, last, &made));
    CHECK((made == MPI_COMM_NULL) == (rank < 3));
    if (rank >= 3) expect_remote(made, 1, (int[]){7 - rank});

    CHECK(class_of(MPI_Intercomm_merge(inter, rank == 0, &made)) == MPI_ERR_ARG);
    OK(MPI_Intercomm_merge(inter, !odd, &made));
    OK(MPI_Comm_rank(made, &result));
    CHECK(result == rank / 2 + 2 * !odd);
    OK(MPI_Intercomm_merge(inter, 1, &made));
    exercise(made);
    CHECK(class_of(MPI_Cart_create(inter, 0, NULL, NULL, 0, &made)) == MPI_ERR_COMM);
    return finish();
}

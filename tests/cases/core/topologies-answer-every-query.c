// Grids, graphs and distributed graphs give back what they were made of, and refuse what does not fit.
// area: core
// ranks: 7
// simulated: 7
#include <mpi.h>
#include "check.h"

static void grid(void) {
    MPI_Comm comm, row;
    int dims[2] = {0, 0}, periods[2], coords[2], behind, ahead, result;
    OK(MPI_Dims_create(6, 2, dims));
    CHECK(class_of(MPI_Cart_create(WORLD, 2, (int[]){4, 2}, (int[]){0, 0}, 0, &comm)) == MPI_ERR_ARG);
    OK(MPI_Cart_map(WORLD, 2, dims, (int[]){0, 1}, &result));
    CHECK(result == (rank < 6 ? rank : MPI_UNDEFINED));
    OK(MPI_Cart_create(WORLD, 2, dims, (int[]){0, 1}, 1, &comm));
    CHECK((comm == MPI_COMM_NULL) == (rank == 6));
    if (rank == 6) return;
    OK(MPI_Cart_get(comm, 2, dims, periods, coords));
    CHECK(dims[0] == 3 && dims[1] == 2 && !periods[0] && periods[1] && coords[0] == rank / 2 && coords[1] == rank % 2);
    OK(MPI_Cart_shift(comm, 0, 1, &behind, &ahead));
    CHECK(behind == (rank < 2 ? MPI_PROC_NULL : rank - 2) && ahead == (rank > 3 ? MPI_PROC_NULL : rank + 2));
    OK(MPI_Cart_rank(comm, (int[]){2, -1}, &result));
    CHECK(result == 5);
    CHECK(class_of(MPI_Cart_rank(comm, (int[]){3, 0}, &result)) == MPI_ERR_ARG);
    CHECK(class_of(MPI_Cart_coords(comm, 6, 2, coords)) == MPI_ERR_RANK);
    CHECK(class_of(MPI_Cart_coords(comm, 0, 1, coords)) == MPI_ERR_ARG);
    CHECK(class_of(MPI_Graphdims_get(comm, &behind, &ahead)) == MPI_ERR_TOPOLOGY);
    OK(MPI_Cart_sub(comm, (int[]){1, 0}, &row));
    OK(MPI_Allreduce(&rank, &result, 1, MPI_INT, MPI_SUM, row));
    CHECK(result == 6 + 3 * (rank % 2));
}

static void graph(void) {
    MPI_Comm comm, copy;
    int nodes, edges, found[4] = {-9, -9, -9, -9};
    OK(MPI_Graph_create(WORLD, 3, (int[]){2, 3, 4}, (int[]){2, 1, 0, 0}, 0, &comm));
    if (rank >= 3) return;
    OK(MPI_Comm_dup(comm, &copy));
    OK(MPI_Graphdims_get(copy, &nodes, &edges));
    OK(MPI_Graph_neighbors(copy, 0, 4, found));
    CHECK(nodes == 3 && edges == 4 && found[0] == 2 && found[1] == 1 && found[2] == -9);
}

// Each rank specifies the edges of the rank after it, which has one to every lower rank.
static void distributed_graph(void) {
    MPI_Comm comm;
    int source = (rank + 1) % 7, lower[7], weights[7], from[7], from_weights[7], in, out, is_weighted, kind;
    for (int i = 0; i < source; i++) lower[i] = i, weights[i] = 10 * source + i;
    OK(MPI_Dist_graph_create(WORLD, 1, &source, &source, lower, source ? weights : MPI_WEIGHTS_EMPTY, MPI_INFO_NULL, 0, &comm));
    OK(MPI_Topo_test(comm, &kind));
    OK(MPI_Dist_graph_neighbors_count(comm, &in, &out, &is_weighted));
    CHECK(kind == MPI_DIST_GRAPH && in == 6 - rank && out == rank && is_weighted);
    OK(MPI_Dist_graph_neighbors(comm, 7, from, from_weights, 7, lower, weights));
    for (int i = 0; i < in; i++) CHECK(from[i] == rank + 1 + i && from_weights[i] == 10 * from[i] + rank);
    for (int i = 0; i < out; i++) CHECK(lower[i] == i && weights[i] == 10 * rank + i);

    OK(MPI_Dist_graph_create_adjacent(WORLD, in, from, MPI_UNWEIGHTED, out, lower, MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &comm));
    OK(MPI_Dist_graph_neighbors_count(comm, &in, &out, &is_weighted));
    CHECK(in == 6 - rank && out == rank && !is_weighted);
    int code = MPI_Dist_graph_create(WORLD, 1, &rank, (int[]){1}, (int[]){rank + 1}, MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &comm);
    CHECK(class_of(code) == (rank == 6 ? MPI_ERR_RANK : MPI_SUCCESS));
}

int main(void) {
    start(7);
    OK(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN));
    int kind;
    OK(MPI_Topo_test(WORLD, &kind));
    CHECK(kind == MPI_UNDEFINED);
    grid();
    graph();
    distributed_graph();
    return finish();
}

// Heat spreading through a square plate whose edges are held at zero.
//
//     heat [POINTS_PER_SIDE [STEPS]]
//
// The ranks form a 2-D grid. Each owns a tile, and updates it with a five-point stencil after trading edges with its
// four neighbours. The plate starts as a sum of two sine waves. Every step scales each by a known factor, so the
// exact answer is known at every point.
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static const double PI = 3.14159265358979323846;
static const double RATE = 0.2; // diffusivity * dt / dx^2, which is stable up to 0.25
static const double TOLERANCE = 1e-9;

// A rank's part of the plate. Its arrays have one more cell on every side, for the neighbours' edges.
struct tile {
    int rows, columns, first_row, first_column;
    int up, down, left, right;
    MPI_Comm grid;
    MPI_Datatype column;
};

#define AT(cells, row, column) (cells)[(size_t)(row) * (tile->columns + 2) + (column)]

static double wave(int down, int across, int row, int column, int points, int steps) {
    double angle = PI / (points + 1);
    double decay = 1 - 2 * RATE * (2 - cos(down * angle) - cos(across * angle));
    return pow(decay, steps) * sin(down * angle * row) * sin(across * angle * column);
}

static double exact(const struct tile *tile, int row, int column, int points, int steps) {
    row += tile->first_row;
    column += tile->first_column;
    return wave(1, 1, row, column, points, steps) + 0.5 * wave(2, 3, row, column, points, steps);
}

// Ranks for which no point is left get MPI_COMM_NULL as their grid.
static struct tile make_tile(int points, int ranks) {
    struct tile tile = {0};
    int shape[2] = {0, 0}, wraps[2] = {0, 0}, place[2];
    MPI_Dims_create(ranks, 2, shape);
    for (int axis = 0; axis < 2; axis++)
        if (shape[axis] > points) shape[axis] = points;
    MPI_Cart_create(MPI_COMM_WORLD, 2, shape, wraps, 0, &tile.grid);
    if (tile.grid == MPI_COMM_NULL) return tile;

    MPI_Cart_get(tile.grid, 2, shape, wraps, place);
    MPI_Cart_shift(tile.grid, 0, 1, &tile.up, &tile.down);
    MPI_Cart_shift(tile.grid, 1, 1, &tile.left, &tile.right);
    tile.first_row = (long long)points * place[0] / shape[0];
    tile.first_column = (long long)points * place[1] / shape[1];
    tile.rows = (long long)points * (place[0] + 1) / shape[0] - tile.first_row;
    tile.columns = (long long)points * (place[1] + 1) / shape[1] - tile.first_column;
    MPI_Type_vector(tile.rows, 1, tile.columns + 2, MPI_DOUBLE, &tile.column);
    MPI_Type_commit(&tile.column);
    return tile;
}

static void trade_edges(const struct tile *tile, double *cells) {
    int rows = tile->rows, columns = tile->columns;
    MPI_Request requests[8];
    MPI_Irecv(&AT(cells, 0, 1), columns, MPI_DOUBLE, tile->up, 0, tile->grid, &requests[0]);
    MPI_Irecv(&AT(cells, rows + 1, 1), columns, MPI_DOUBLE, tile->down, 0, tile->grid, &requests[1]);
    MPI_Irecv(&AT(cells, 1, 0), 1, tile->column, tile->left, 0, tile->grid, &requests[2]);
    MPI_Irecv(&AT(cells, 1, columns + 1), 1, tile->column, tile->right, 0, tile->grid, &requests[3]);
    MPI_Isend(&AT(cells, 1, 1), columns, MPI_DOUBLE, tile->up, 0, tile->grid, &requests[4]);
    MPI_Isend(&AT(cells, rows, 1), columns, MPI_DOUBLE, tile->down, 0, tile->grid, &requests[5]);
    MPI_Isend(&AT(cells, 1, 1), 1, tile->column, tile->left, 0, tile->grid, &requests[6]);
    MPI_Isend(&AT(cells, 1, columns), 1, tile->column, tile->right, 0, tile->grid, &requests[7]);
    MPI_Waitall(8, requests, MPI_STATUSES_IGNORE);
}

static void advance(const struct tile *tile, const double *now, double *next) {
    for (int i = 1; i <= tile->rows; i++)
        for (int j = 1; j <= tile->columns; j++) {
            double around = AT(now, i - 1, j) + AT(now, i + 1, j) + AT(now, i, j - 1) + AT(now, i, j + 1);
            AT(next, i, j) = AT(now, i, j) + RATE * (around - 4 * AT(now, i, j));
        }
}

// Returns the tile's largest difference from the exact answer.
static double solve(const struct tile *tile, int points, int steps) {
    size_t count = (size_t)(tile->rows + 2) * (tile->columns + 2);
    double *now = calloc(count, sizeof *now), *next = calloc(count, sizeof *next), worst = 0;
    if (!now || !next) {
        fprintf(stderr, "heat: no memory for a tile of %d x %d points\n", tile->rows, tile->columns);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    for (int i = 1; i <= tile->rows; i++)
        for (int j = 1; j <= tile->columns; j++) AT(now, i, j) = exact(tile, i, j, points, 0);

    for (int step = 0; step < steps; step++) {
        double *before = now;
        trade_edges(tile, now);
        advance(tile, now, next);
        now = next;
        next = before;
    }

    for (int i = 1; i <= tile->rows; i++)
        for (int j = 1; j <= tile->columns; j++) {
            double error = fabs(AT(now, i, j) - exact(tile, i, j, points, steps));
            worst = fmax(worst, isnan(error) ? INFINITY : error);
        }
    free(now);
    free(next);
    return worst;
}

// Returns 0 for anything but a whole number from 1 to a billion.
static int positive(const char *text) {
    char *end;
    long value = strtol(text, &end, 10);
    return *end == '\0' && value > 0 && value <= 1000000000 ? (int)value : 0;
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int points = argc > 1 ? positive(argv[1]) : 256, steps = argc > 2 ? positive(argv[2]) : 1000;
    if (argc > 3 || !points || !steps) {
        if (rank == 0) fprintf(stderr, "usage: heat [POINTS_PER_SIDE [STEPS]], both positive whole numbers\n");
        MPI_Finalize();
        return 2;
    }

    struct tile tile = make_tile(points, ranks);
    double start = MPI_Wtime(), error = 0;
    if (tile.grid != MPI_COMM_NULL) {
        error = solve(&tile, points, steps);
        MPI_Type_free(&tile.column);
        MPI_Comm_free(&tile.grid);
    }
    MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (rank == 0)
        printf("heat: %d x %d points, %d steps on %d rank%s in %.3f s; largest error %.1e: %s\n", points, points, steps,
               ranks, ranks == 1 ? "" : "s", MPI_Wtime() - start, error, error <= TOLERANCE ? "correct" : "WRONG");
    MPI_Finalize();
    return error > TOLERANCE;
}

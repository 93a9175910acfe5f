// Splits with every stride, the inquiries, contexts on teams, and what SHMEM_TEAM_INVALID gives.
// area: shmem
// ranks: 1 2 5
// simulated: 5
// flags: none
// flags: --mca osc message
#include <shmem.h>

#include "check.h"

static int mark = -1;

static void check_strided(int start, int stride, int n) {
    int last = start + stride * (n - 1), me = -1;
    int is_legal = n > 0 && (stride || n == 1) && start >= 0 && start < size && last >= 0 && last < size;
    for (int i = 0; is_legal && i < n; i++)
        if (start + i * stride == rank) me = i;
    shmem_team_t team = SHMEM_TEAM_WORLD;
    CHECK((shmem_team_split_strided(SHMEM_TEAM_WORLD, start, stride, n, NULL, 0, &team) == 0) == is_legal);
    CHECK((team == SHMEM_TEAM_INVALID) == (me < 0));
    CHECK(shmem_team_my_pe(team) == me && shmem_team_n_pes(team) == (me < 0 ? -1 : n));
    CHECK(shmem_team_translate_pe(SHMEM_TEAM_WORLD, rank, team) == me);
    CHECK(shmem_team_translate_pe(team, n - 1, SHMEM_TEAM_WORLD) == (me < 0 ? -1 : last));
    CHECK(shmem_team_translate_pe(team, n, SHMEM_TEAM_WORLD) == -1);
    CHECK((shmem_team_sync(team) == 0) == (me >= 0));
    shmem_team_destroy(team);
}

static void check_grid(int width) {
    shmem_team_t row, column;
    shmem_team_config_t config = {3};
    OK(shmem_team_split_2d(SHMEM_TEAM_WORLD, width, &config, SHMEM_TEAM_NUM_CONTEXTS, &row, &config, 0, &column));
    CHECK(shmem_team_my_pe(row) == rank % width && shmem_team_my_pe(column) == rank / width);
    for (int pe = 0; pe < size; pe++) {
        CHECK(shmem_team_translate_pe(SHMEM_TEAM_WORLD, pe, row) == (pe / width == rank / width ? pe % width : -1));
        CHECK(shmem_team_translate_pe(SHMEM_TEAM_WORLD, pe, column) == (pe % width == rank % width ? pe / width : -1));
    }
    OK(shmem_team_get_config(column, SHMEM_TEAM_NUM_CONTEXTS, &config));
    CHECK(config.num_contexts == 0);
    OK(shmem_team_get_config(row, SHMEM_TEAM_NUM_CONTEXTS, &config));
    CHECK(config.num_contexts == 3);
    OK(shmem_team_sync(row));
    OK(shmem_team_sync(column));
    shmem_team_destroy(row);
}

static void check_contexts(void) {
    shmem_team_t reversed, owner;
    shmem_ctx_t ctx;
    OK(shmem_team_split_strided(SHMEM_TEAM_WORLD, size - 1, -1, size, NULL, 0, &reversed));
    OK(shmem_team_create_ctx(reversed, 0, &ctx));
    CHECK(shmem_ctx_get_team(ctx, &owner) == 0 && owner == reversed);
    shmem_ctx_int_p(ctx, &mark, rank, rank);
    shmem_ctx_quiet(ctx);
    shmem_sync_all();
    CHECK(mark == size - 1 - rank);
    CHECK(shmem_team_ptr(reversed, &mark, 0) == shmem_ptr(&mark, size - 1));
    shmem_team_destroy(reversed);

    CHECK(shmem_ctx_get_team(SHMEM_CTX_DEFAULT, &owner) == 0 && owner == SHMEM_TEAM_WORLD);
    CHECK(shmem_team_create_ctx(SHMEM_TEAM_INVALID, 0, &ctx) != 0 && ctx == SHMEM_CTX_INVALID);
    CHECK(shmem_ctx_get_team(ctx, &owner) != 0 && owner == SHMEM_TEAM_INVALID);
    CHECK(shmem_team_ptr(SHMEM_TEAM_INVALID, &mark, 0) == NULL);
}

int main(void) {
    start_shmem(0);
    for (int start = -1; start <= size; start++)
        for (int stride = -size; stride <= size; stride++)
            for (int n = 0; n <= size + 1; n++) check_strided(start, stride, n);
    for (int width = 1; width <= size + 1; width++) check_grid(width);
    check_contexts();
    for (int pe = 0; pe < size; pe++)
        CHECK((shmem_team_translate_pe(SHMEM_TEAM_WORLD, pe, SHMEM_TEAM_SHARED) >= 0) == (shmem_ptr(&mark, pe) != NULL));

    shmem_team_t team = SHMEM_TEAM_WORLD, other = SHMEM_TEAM_WORLD;
    CHECK(shmem_team_split_2d(SHMEM_TEAM_WORLD, 0, NULL, 0, &team, NULL, 0, &other) != 0);
    CHECK(team == SHMEM_TEAM_INVALID && other == SHMEM_TEAM_INVALID);
    CHECK(shmem_team_split_strided(SHMEM_TEAM_INVALID, 0, 1, 1, NULL, 0, &team) != 0);
    CHECK(shmem_int_sum_reduce(SHMEM_TEAM_INVALID, &mark, &mark, 1) != 0);

    // Each is split from the last, and all are left to shmem_finalize.
    team = SHMEM_TEAM_WORLD;
    for (int i = 0; i < 5000; i++) OK(shmem_team_split_strided(team, size - 1, -1, size, NULL, 0, &team));
    CHECK(shmem_team_my_pe(team) == rank);
    OK(shmem_team_sync(team));
    return finish_shmem();
}

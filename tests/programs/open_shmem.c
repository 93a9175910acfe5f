/* Built as C and C++ with our headers, and as C with Open MPI's. Each PE prints "ok". */
#include <mpi.h>
#include <pshmem.h>
#include <shmemx.h>
#include <stdio.h>
#include <string.h>

#define CHECK(holds) ((holds) ? (void)0 : (void)printf("line %d: not %s\n", __LINE__, #holds))

static int barriers;
static long counter = 5, gathered[2], sync_words[SHMEM_SYNC_SIZE];
static long double wide[2];
static int16_t narrow;
static float real;

void shmem_barrier_all(void) {
    barriers++;
    pshmem_barrier_all();
}

int main(void) {
    char name[SHMEM_MAX_NAME_LEN];
    int me, other, sum, i;
    long *mine;
    shmem_ctx_t ctx;
    for (i = 0; i < SHMEM_SYNC_SIZE; i++) sync_words[i] = SHMEM_SYNC_VALUE;
    shmem_init();
    MPI_Init(NULL, NULL);
    shmem_info_get_name(name);
    CHECK(strncmp(name, "Tutti", 5) == 0);
    me = _my_pe();
    other = 1 - me;
    MPI_Allreduce(&me, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK(sum == 1 && shmem_n_pes() == 2);
    CHECK(shmem_ctx_create(SHMEM_CTX_PRIVATE, &ctx) == 0 && ctx != SHMEM_CTX_DEFAULT);

    mine = (long *)shmalloc(sizeof *mine);
    *mine = 10 + me;
    CHECK(shmem_atomic_fetch_add(SHMEM_CTX_DEFAULT, &counter, 2L, other) == 5);
    shmem_p(&wide[0], me + 1 / 3.0L, other);
    shmem_p(ctx, &wide[1], me - 1 / 7.0L, other);
    shmem_p(ctx, &real, -1.5f, other);
    shmemx_int16_p(&narrow, -2, other);
    shmem_ctx_quiet(ctx);
    shmem_wait_until(&counter, SHMEM_CMP_GT, 5L);
    shmem_barrier_all();
    CHECK(barriers == 1 && counter == 7 && shmem_g(&real, other) == -1.5f && shmem_g(&narrow, other) == -2);
    CHECK(shmem_g(&wide[0], other) == me + 1 / 3.0L && shmem_g(ctx, &wide[1], other) == me - 1 / 7.0L);
    shmem_fcollect64(gathered, mine, 1, 0, 0, 2, sync_words);
    CHECK(gathered[0] == 10 && gathered[1] == 11);
    shmem_sync_all();
    shmem_sync(0, 0, 2, sync_words);
#ifdef SHMEM_TEAM_WORLD
    CHECK(shmem_team_n_pes(SHMEM_TEAM_SHARED) == 2 && shmem_team_my_pe(SHMEM_TEAM_INVALID) == -1);
    shmem_sync(SHMEM_TEAM_WORLD);
    CHECK(shmem_sum_reduce(SHMEM_TEAM_WORLD, gathered, mine, 1) == 0 && gathered[0] == 21);
#endif
    shmem_ctx_destroy(ctx);
    MPI_Finalize();
    shmem_finalize();
    puts("ok");
    return 0;
}

// Ranks come from one loaded program, yet each has run all of its start-up itself. The second run starts each alone.
// ranks: 12
// area: sim
// flags: --mca sim_cluster hosts=8 --mca sim_cfg smpi/simulate-computation:no
// flags: --mca sim_cluster hosts=8 --mca sim_cfg smpi/simulate-computation:no -x LD_DEBUG=
// env: PMI_RANK=7
#define _GNU_SOURCE
#include <errno.h>
#include <mpi.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "check.h"

static long constructed_in, rank_in_constructor;
static pthread_mutex_t robust;

__attribute__((constructor)) static void construct(void) {
    constructed_in = getpid();
    rank_in_constructor = atoi(getenv("OMPI_COMM_WORLD_RANK"));
}

static int ranks_that_share(long value) {
    long all[12];
    int count = 0;
    OK(MPI_Allgather(&value, 1, MPI_LONG, all, 1, MPI_LONG, WORLD));
    for (int i = 0; i < size; i++) count += all[i] == value;
    return count;
}

static long inode(int fd) {
    struct stat facts;
    OK(fstat(fd, &facts));
    return facts.st_ino;
}

// The kernel can only tell of the main thread's end if libc and it agree on that thread's id and list of locks.
static void *outlive(void *main_thread) {
    CHECK(pthread_mutex_lock(&robust) == EOWNERDEAD);
    OK(pthread_join((pthread_t)main_thread, NULL));
    exit(passed());
}

int main(void) {
    start(12);
    CHECK(constructed_in == getpid() && rank_in_constructor == rank && atoi(getenv("PMI_RANK")) == rank);
    CHECK(ranks_that_share(getppid()) == size && ranks_that_share(inode(1)) == 1 && ranks_that_share(inode(2)) == 1);
    CHECK(rank == 0 || getchar() == EOF);
    // The kernel draws these bytes anew for each program that it starts.
    CHECK(ranks_that_share(*(long *)getauxval(AT_RANDOM)) == (getenv("LD_DEBUG") ? 1 : size));
    OK(system("true"));
    OK(MPI_Finalize());

    pthread_mutexattr_t attributes;
    pthread_t thread;
    OK(pthread_mutexattr_init(&attributes) || pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST));
    OK(pthread_mutex_init(&robust, &attributes) || pthread_mutex_lock(&robust));
    OK(pthread_create(&thread, NULL, outlive, (void *)pthread_self()));
    pthread_exit(NULL);
}

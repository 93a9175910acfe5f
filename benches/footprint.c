/* What a rank costs besides time. Prints "row<TAB>value".
 *
 *   footprint idle    the share of a core, in percent, that the busiest rank uses while it waits for a second
 *   footprint memory  the largest and the mean PSS of a rank, in MiB, after alltoalls of 1 KiB blocks
 *
 * With a second argument `forbid`, a seccomp filter makes copies between processes fail, as containers do. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <mpi.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { BLOCK = 1024, ROUNDS = 20, LARGE = 256 << 10 };

static int rank, size;

static void require(int holds, const char *what) {
    if (holds) return;
    fprintf(stderr, "footprint: %s failed\n", what);
    exit(1);
}

static void forbid_cross_memory_copies(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    require(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) && !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), "seccomp");
}

static double seconds(clockid_t clock) {
    struct timespec t;
    clock_gettime(clock, &t);
    return t.tv_sec + t.tv_nsec * 1e-9;
}

static void report(const char *row, double mine, MPI_Op op, double divisor) {
    double all;
    MPI_Reduce(&mine, &all, 1, MPI_DOUBLE, op, 0, MPI_COMM_WORLD);
    if (rank == 0) printf("%s\t%.3f\n", row, all / divisor);
}

static void idle(void) {
    MPI_Barrier(MPI_COMM_WORLD);
    double cpu = seconds(CLOCK_PROCESS_CPUTIME_ID), wall = seconds(CLOCK_MONOTONIC);
    if (rank == 0) sleep(1);
    MPI_Barrier(MPI_COMM_WORLD);
    double share = (seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu) / (seconds(CLOCK_MONOTONIC) - wall);
    report("idle/percent-of-a-core", 100 * share, MPI_MAX, 1);
}

static double pss_mib(void) {
    char line[256];
    double kib = -1;
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    while (file && fgets(line, sizeof line, file)) sscanf(line, "Pss: %lf", &kib);
    require(kib >= 0 && !fclose(file), "reading the PSS");
    return kib / 1024;
}

static void memory(void) {
    size_t len = (size_t)size * BLOCK > LARGE ? (size_t)size * BLOCK : LARGE;
    char *out = malloc(len), *in = malloc(len);
    int left = (rank + size - 1) % size;
    memset(out, rank, len);
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Alltoall(out, BLOCK, MPI_CHAR, in, BLOCK, MPI_CHAR, MPI_COMM_WORLD);
        for (int from = 0; from < size; from++) require(in[(size_t)from * BLOCK] == (char)from, "the alltoall");
    }
    MPI_Sendrecv(out, LARGE, MPI_CHAR, (rank + 1) % size, 0, in, LARGE, MPI_CHAR, left, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    require(in[LARGE - 1] == (char)left, "the large message");
    MPI_Barrier(MPI_COMM_WORLD);
    double pss = pss_mib();
    report("memory/largest-MiB", pss, MPI_MAX, 1);
    report("memory/mean-MiB", pss, MPI_SUM, size);
}

int main(int argc, char **argv) {
    if (argc > 2 && !strcmp(argv[2], "forbid")) forbid_cross_memory_copies();
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (argc > 1 && !strcmp(argv[1], "memory")) memory();
    else idle();
    return MPI_Finalize();
}

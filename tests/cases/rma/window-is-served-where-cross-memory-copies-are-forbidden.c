// If one rank may not call process_vm_writev, all windows share one service thread per rank. It takes no signals,
// serves many threads at once, and ends with the last window.
// area: rma
// ranks: 2
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include "windows.h"

enum { THREADS = 3, ROUNDS = 100 };
static Window windows[2];

static void forbid_cross_memory_writes(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    OK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}));
}

static void *count(void *unused) {
    long one = 1, before;
    for (int i = 0; i < 4 * ROUNDS; i++) {
        Window *window = &windows[i % 2];
        int target = i / 2 % 2;
        OK(MPI_Fetch_and_op(&one, &before, MPI_LONG, target, window->start[target], MPI_SUM, window->handle));
        OK(MPI_Win_flush(target, window->handle));
    }
    return NULL;
}

int main(void) {
    start_threaded(2);
    if (rank == 1) forbid_cross_memory_writes();
    int alone = entries_in("/proc/self/task"), taken;
    windows[0] = open_window(WORLD, MPI_WIN_FLAVOR_CREATE, sizeof(long));
    windows[1] = open_window(WORLD, MPI_WIN_FLAVOR_DYNAMIC, sizeof(long));
    CHECK(entries_in("/proc/self/task") == alone + 1);

    sigset_t user;
    sigemptyset(&user);
    sigaddset(&user, SIGUSR1);
    OK(pthread_sigmask(SIG_BLOCK, &user, NULL));
    OK(kill(getpid(), SIGUSR1));

    pthread_t threads[THREADS];
    for (int i = 0; i < 2; i++) OK(MPI_Win_lock_all(0, windows[i].handle));
    for (int i = 0; i < THREADS; i++) OK(pthread_create(&threads[i], NULL, count, NULL));
    for (int i = 0; i < THREADS; i++) OK(pthread_join(threads[i], NULL));
    for (int i = 0; i < 2; i++) OK(MPI_Win_unlock_all(windows[i].handle));
    OK(MPI_Barrier(WORLD));
    OK(sigwait(&user, &taken));
    for (int i = 0; i < 2; i++) {
        CHECK(*(long *)windows[i].base == size * THREADS * ROUNDS);
        close_window(&windows[i]);
    }
    // A joined thread may stay listed for a moment.
    while (entries_in("/proc/self/task") != alone) sched_yield();
    return finish();
}

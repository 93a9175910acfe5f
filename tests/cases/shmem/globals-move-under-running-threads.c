// Threads that write to globals during shmem_init lose nothing, and fork handlers of the program see their own copy.
// area: shmem
// ranks: 2
// valgrind: never, it cannot restart a store that has faulted
#include <pthread.h>
#include <shmem.h>
#include <sys/wait.h>
#include "check.h"

enum { PAGES = 512, STEP = 4096 / sizeof(long) };

static volatile long counters[PAGES * STEP], stop;
static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
static int children_seen;

static void *count(void *rounds) {
    for (; !stop; ++*(long *)rounds)
        for (int page = 0; page < PAGES; page++) counters[page * STEP]++;
    return NULL;
}

static void before_fork(void) { pthread_mutex_lock(&guard); }
static void in_parent(void) { pthread_mutex_unlock(&guard); }
static void in_child(void) { children_seen++, pthread_mutex_unlock(&guard); }

int main(void) {
    pthread_t thread;
    long rounds = 0;
    OK(pthread_atfork(before_fork, in_parent, in_child));
    OK(pthread_create(&thread, NULL, count, &rounds));
    while (!counters[0]) usleep(100);
    for (int cycle = 0; cycle < 3; cycle++) start_shmem(2), shmem_finalize();
    start_shmem(2);
    stop = 1;
    OK(pthread_join(thread, NULL));
    for (int page = 0; page < PAGES; page++) CHECK(counters[page * STEP] == rounds);

    int status;
    pid_t child = fork();
    if (!child) _exit(children_seen != 1 || pthread_mutex_trylock(&guard) || counters[STEP] != rounds);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    CHECK(children_seen == 0 && pthread_mutex_trylock(&guard) == 0);
    return finish_shmem();
}

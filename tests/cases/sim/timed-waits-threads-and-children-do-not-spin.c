// Waits that something outside the simulation may end take real time, and then show it on the virtual clock.
// ranks: 2
// area: sim
// flags: --mca sim_cluster hosts=8 --mca sim_cfg smpi/simulate-computation:no
#define _GNU_SOURCE
#include <errno.h>
#include <mpi.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#include "check.h"

static sem_t semaphore;

static double seconds(int is_real) {
    struct timespec now;
    OK(is_real ? syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now) : clock_gettime(CLOCK_MONOTONIC, &now));
    return now.tv_sec + now.tv_nsec * 1e-9;
}

static struct timespec *in(clockid_t clock, long long milliseconds) {
    static _Thread_local struct timespec deadline;
    OK(clock_gettime(clock, &deadline));
    long long nanoseconds = deadline.tv_nsec + milliseconds * 1000000;
    deadline = (struct timespec){deadline.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    return &deadline;
}

#define LASTS_20_MS(condition) \
    do { \
        double real = seconds(1), simulated = seconds(0); \
        CHECK(condition); \
        simulated = seconds(0) - simulated; \
        CHECK(seconds(1) - real > 0.0199 && simulated > 0.0199 && simulated < 0.0201); \
    } while (0)

static void time_out(void) {
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t plain = PTHREAD_COND_INITIALIZER, monotonic;
    pthread_condattr_t attributes;
    OK(pthread_condattr_init(&attributes) || pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC));
    OK(pthread_cond_init(&monotonic, &attributes) || pthread_mutex_lock(&mutex));
    LASTS_20_MS(pthread_cond_timedwait(&plain, &mutex, in(CLOCK_REALTIME, 20)) == ETIMEDOUT);
    LASTS_20_MS(pthread_cond_timedwait(&monotonic, &mutex, in(CLOCK_MONOTONIC, 20)) == ETIMEDOUT);
    LASTS_20_MS(pthread_mutex_timedlock(&mutex, in(CLOCK_REALTIME, 20)) == ETIMEDOUT);
    LASTS_20_MS(sem_timedwait(&semaphore, in(CLOCK_REALTIME, 20)) == -1 && errno == ETIMEDOUT);
    LASTS_20_MS(sem_clockwait(&semaphore, CLOCK_MONOTONIC, in(CLOCK_MONOTONIC, 20)) == -1 && errno == ETIMEDOUT);
    struct pollfd nothing = {-1, 0, 0};
    LASTS_20_MS(poll(&nothing, 1, 20) == 0);
}

static void *bystander(void *unused) {
    CHECK(seconds(0) > 1e6);
    time_out();
    LASTS_20_MS(usleep(20000) == 0);
    for (double end = seconds(0) + 1e-4; seconds(0) < end;) {}
    OK(sem_post(&semaphore));
    return unused;
}

int main(void) {
    OK(sem_init(&semaphore, 0, 0));
    start_threaded(2);
    sleep(1000000);
    time_out();

    // Neither another thread nor a child moves the rank's clock.
    double before = MPI_Wtime();
    pthread_t thread;
    OK(pthread_create(&thread, NULL, bystander, NULL));
    OK(pthread_timedjoin_np(thread, NULL, in(CLOCK_REALTIME, 50000)));
    OK(sem_timedwait(&semaphore, in(CLOCK_REALTIME, 50000)));
    int status;
    if (fork() == 0) bystander(NULL), _exit(0);
    CHECK(wait(&status) > 0 && status == 0);
    OK(system("test $(date +%Y) -gt 2000"));
    CHECK(MPI_Wtime() - before < 1e-6);
    exercise(WORLD);
    return finish();
}

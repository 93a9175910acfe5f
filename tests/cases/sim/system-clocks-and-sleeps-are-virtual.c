// Every clock shows the simulated time, before, during and after MPI. The sleeps would take hours if they were real.
// ranks: 1 3
// area: sim
// flags: --mca sim_cluster hosts=8 --mca sim_cfg smpi/simulate-computation:no
#define _GNU_SOURCE
#include <errno.h>
#include <math.h>
#include <mpi.h>
#include <sys/time.h>
#include <threads.h>
#include <time.h>

#include "check.h"

static long long nanoseconds(clockid_t clock) {
    struct timespec now;
    OK(clock_gettime(clock, &now));
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

#define TAKES(length, statement) \
    do { \
        long long before = nanoseconds(CLOCK_MONOTONIC); \
        statement; \
        CHECK(nanoseconds(CLOCK_MONOTONIC) - before == (length) + 10); \
    } while (0)

static void read_and_sleep(void) {
    const clockid_t clocks[] = {CLOCK_REALTIME, CLOCK_MONOTONIC_RAW, CLOCK_REALTIME_COARSE, CLOCK_BOOTTIME};
    long long first = nanoseconds(CLOCK_MONOTONIC);
    for (int i = 0; i < 4; i++) CHECK(nanoseconds(clocks[i]) == first + 10 * (i + 1));
    struct timeval day;
    struct timespec utc, length = {100, 7};
    OK(gettimeofday(&day, NULL));
    CHECK(day.tv_sec * 1000000LL + day.tv_usec == (first + 50) / 1000);
    CHECK(timespec_get(&utc, TIME_UTC) == TIME_UTC && utc.tv_sec * 1000000000LL + utc.tv_nsec == first + 60);
    CHECK(time(NULL) == (first + 70) / 1000000000);

    TAKES(0, nanoseconds(CLOCK_PROCESS_CPUTIME_ID));
    TAKES(1000000000000LL, OK(sleep(1000)));
    TAKES(250000, OK(usleep(250)));
    TAKES(100000000007LL, OK(nanosleep(&length, NULL)));
    TAKES(100000000007LL, OK(thrd_sleep(&length, NULL)));
    TAKES(100000000007LL, OK(clock_nanosleep(CLOCK_MONOTONIC, 0, &length, NULL)));
    struct timespec deadline = {time(NULL) + 500, 0}, invalid = {0, -1};
    OK(clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &deadline, NULL));
    CHECK(nanoseconds(CLOCK_REALTIME) == deadline.tv_sec * 1000000000LL);
    TAKES(0, CHECK(nanosleep(&invalid, NULL) == -1 && errno == EINVAL));

    int readings = 0;
    for (long long end = nanoseconds(CLOCK_MONOTONIC) + 100000; nanoseconds(CLOCK_MONOTONIC) < end;) readings++;
    // The rank's clock is a double, whose roundings add up to a nanosecond here.
    CHECK(readings == 9999 || readings == 10000);
}

int main(void) {
    CHECK(nanoseconds(CLOCK_REALTIME) == 0);
    read_and_sleep();
    long long before = nanoseconds(CLOCK_MONOTONIC);
    start(0);
    CHECK(llround(MPI_Wtime() * 1e9) == before + 10);
    read_and_sleep();

    // The others wait for the sleeper.
    double began = MPI_Wtime();
    if (rank == 0) sleep(3600);
    OK(MPI_Barrier(WORLD));
    CHECK(fabs(nanoseconds(CLOCK_MONOTONIC) * 1e-9 - began - 3600) < 0.01);
    OK(MPI_Finalize());
    read_and_sleep();
    return passed();
}

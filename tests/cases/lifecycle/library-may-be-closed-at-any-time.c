// A program that loads the library with dlopen may close it before init, in the middle of the job, with the service
// thread running, and after finalize. Forks and thread exits afterwards find no dangling handler.
// area: lifecycle
// ranks: singleton 2
// compile: -Wl,--as-needed
// env: TUTTI_SHM_SINGLE_COPY=false
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <sys/wait.h>
#include "check.h"

#define LIBRARY "libmpi_abi.so.1"

// Opens the library for this one call.
#define CALL(name, ...)                                           \
    do {                                                          \
        void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);   \
        CHECK(library != NULL);                                   \
        OK(((__typeof__(name) *)dlsym(library, #name))(__VA_ARGS__)); \
        OK(dlclose(library));                                     \
    } while (0)

static void expect_working_fork(void) {
    int status;
    pid_t child = fork();
    if (child == 0) exit(0);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void *sum_ranks(void *unused) {
    int sum = 1;
    CALL(MPI_Allreduce, MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, WORLD);
    CHECK(sum == size);
    return NULL;
}

int main(void) {
    static int cell;
    int flag;
    pthread_t thread;
    MPI_Win window;
    CHECK(dlopen(LIBRARY, RTLD_NOW | RTLD_NOLOAD) == NULL);
    CALL(MPI_Initialized, &flag);
    CALL(MPI_Init_thread, NULL, NULL, MPI_THREAD_MULTIPLE, &flag);
    CALL(MPI_Comm_size, WORLD, &size);
    CALL(MPI_Win_create, &cell, sizeof cell, 1, MPI_INFO_NULL, WORLD, &window);
    OK(pthread_create(&thread, NULL, sum_ranks, NULL));
    OK(pthread_join(thread, NULL));
    CALL(MPI_Win_free, &window);
    expect_working_fork();
    CALL(MPI_Finalize);
    expect_working_fork();
    CALL(MPI_Finalized, &flag);
    CHECK(flag);
    return passed();
}

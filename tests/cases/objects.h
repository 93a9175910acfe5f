// One good and one freed object of every kind, for the calls that tests/src/bad_arguments.rs writes.
#pragma once
#include <mpi.h>
#include "check.h"

#define REFUSED(call) refused(call, #call)
#define TWO(type, value) ((type[]){(type)(value), (type)(value)})
// Cut down to 32 bits, this would be a good handle.
#define HIGH_BITS(handle) ((uintptr_t)(handle) | (uintptr_t)1 << 40)

static struct objects {
    MPI_Comm comm;
    MPI_Datatype datatype;
    MPI_Errhandler errhandler;
    MPI_File file;
    MPI_Group group;
    MPI_Info info;
    MPI_Message message;
    MPI_Op op;
    MPI_Request request;
    MPI_Session session;
    MPI_Win window;
} good, stale;

static int failures;

static void never_called(void) { fail(__LINE__, "a callback ran"); }

// Calls that take a handler raise their own errors on it.
static void ignore_error(MPI_Comm *comm, int *code, ...) {}

static void refused(int code, const char *call) {
    if (code == MPI_SUCCESS) failures += dprintf(1, "FAIL accepted: %s\n", call) > 0;
}

// Zeroed memory that none of a call's other arguments shares.
static void *scratch(void) {
    static long long blocks[16][1024];
    static unsigned used;
    return memset(blocks[used++ % 16], 0, sizeof *blocks);
}

static void make(struct objects *objects) {
    OK(MPI_Cart_create(MPI_COMM_SELF, 1, (int[]){1}, (int[]){1}, 0, &objects->comm));
    OK(MPI_Type_dup(MPI_INT, &objects->datatype));
    OK(MPI_Comm_create_errhandler(ignore_error, &objects->errhandler));
    int mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    OK(MPI_File_open(MPI_COMM_SELF, "object", mode, MPI_INFO_NULL, &objects->file));
    OK(MPI_Comm_group(objects->comm, &objects->group));
    OK(MPI_Info_create(&objects->info));
    OK(MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF));
    OK(MPI_Mprobe(0, 0, MPI_COMM_SELF, &objects->message, MPI_STATUS_IGNORE));
    OK(MPI_Op_create((void *)never_called, 1, &objects->op));
    OK(MPI_Send_init(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_SELF, &objects->request));
    OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &objects->session));
    OK(MPI_Win_allocate(64, 1, MPI_INFO_NULL, MPI_COMM_SELF, scratch(), &objects->window));
    OK(MPI_Win_set_errhandler(objects->window, MPI_ERRORS_RETURN));
    OK(MPI_Win_lock_all(0, objects->window));
}

// Takes a copy, so that the caller's handles go stale.
static void release(struct objects objects) {
    OK(MPI_Win_unlock_all(objects.window));
    OK(MPI_Win_free(&objects.window));
    OK(MPI_Session_finalize(&objects.session));
    OK(MPI_Request_free(&objects.request));
    OK(MPI_Op_free(&objects.op));
    OK(MPI_Mrecv(NULL, 0, MPI_INT, &objects.message, MPI_STATUS_IGNORE));
    OK(MPI_Info_free(&objects.info));
    OK(MPI_Group_free(&objects.group));
    OK(MPI_File_close(&objects.file));
    OK(MPI_Errhandler_free(&objects.errhandler));
    OK(MPI_Type_free(&objects.datatype));
    OK(MPI_Comm_free(&objects.comm));
}

static void make_objects(void) {
    start(1);
    OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
    make(&stale);
    release(stale);
    make(&good);
}

// The failed calls must have left the good objects usable.
static int free_objects(void) {
    CHECK(failures == 0);
    release(good);
    return finish();
}

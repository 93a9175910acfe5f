// Makes and frees sessions, communicators, keys, attributes, requests and windows in a random legal order, and checks
// data, callbacks and holdings against a model. All ranks draw the same numbers. LIFECYCLE_SEEDS=FIRST-LAST picks seeds.
// area: lifecycle
// ranks: 1 3
// within: 300
// valgrind: always
#include <mpi.h>
#include <stdint.h>
#include "holdings.h"

enum { SESSIONS = 3, COMMS = 8, KEYS = 4, REQUESTS = 8, WINDOWS = 2, STEPS = 150, LARGE = 10000 };
enum { SEND, PERSISTENT_REDUCTION, REDUCTION, NEVER_MATCHED, KINDS };

// A slot is in use if its `session`, counted from 1, is not 0.
typedef struct { int session, attributes[KEYS]; MPI_Comm handle; } Comm;
typedef struct { int session, kind, count, expected, *data; MPI_Request handles[2]; } Request;
typedef struct { int session, *cell; MPI_Win handle; } Window;
typedef struct { int handle, is_freed; } Key;

static MPI_Session sessions[1 + SESSIONS];
static Comm comms[COMMS];
static Request requests[REQUESTS];
static Window windows[WINDOWS];
static Key keys[KEYS];
static int is_open[1 + SESSIONS], serial;
// Sums of the values that delete callbacks have seen, and should have.
static long deleted, due;
static uint64_t state;

static int draw(int bound) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (int)((state >> 33) % bound);
}

static int on_delete(MPI_Comm comm, int key, void *value, void *extra) {
    deleted += (intptr_t)value;
    if ((intptr_t)value % 4 == 0) exercise(comm);
    return MPI_SUCCESS;
}

static void free_comm(Comm *comm) {
    for (int key = 0; key < KEYS; key++) due += comm->attributes[key];
    OK(draw(3) ? MPI_Comm_free(&comm->handle) : MPI_Comm_disconnect(&comm->handle));
    *comm = (Comm){0};
}

static void found_comm(Comm *comm, int session) {
    MPI_Group group;
    OK(MPI_Group_from_session_pset(sessions[session], draw(4) ? "mpi://WORLD" : "mpi://SELF", &group));
    OK(MPI_Comm_create_from_group(group, draw(2) ? "one" : "two", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm->handle));
    if (draw(4)) OK(MPI_Group_free(&group));
    comm->session = session;
}

static void derive_comm(Comm *comm, const Comm *parent) {
    MPI_Request request = MPI_REQUEST_NULL;
    int way = draw(4), colours = 1 + draw(2), periodic = 1, ranks;
    OK(MPI_Comm_size(parent->handle, &ranks));
    if (way == 0) OK(MPI_Comm_dup(parent->handle, &comm->handle));
    if (way == 1) OK(MPI_Comm_idup(parent->handle, &comm->handle, &request));
    if (way == 2) OK(MPI_Comm_split(parent->handle, rank % colours, -rank, &comm->handle));
    if (way == 3) OK(MPI_Cart_create(parent->handle, 1, &ranks, &periodic, 0, &comm->handle));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    comm->session = parent->session;
    // Odd keys are copied to duplicates.
    for (int key = 1; way < 2 && key < KEYS; key += 2) comm->attributes[key] = parent->attributes[key];
}

static int is_set_anywhere(int key) {
    for (int i = 0; i < COMMS; i++)
        if (comms[i].attributes[key]) return 1;
    return 0;
}

static void change_attribute(Comm *comm, int index) {
    Key *key = &keys[index];
    void *value;
    int is_set, *model = &comm->attributes[index];
    if (key->is_freed && is_set_anywhere(index)) return;
    if (key->is_freed || !key->handle) {
        OK(MPI_Comm_create_keyval(index % 2 ? MPI_COMM_DUP_FN : MPI_COMM_NULL_COPY_FN, on_delete, &key->handle, NULL));
        key->is_freed = 0;
    }
    OK(MPI_Comm_get_attr(comm->handle, key->handle, &value, &is_set));
    CHECK(is_set ? (intptr_t)value == *model : *model == 0);
    due += *model;
    *model = is_set && draw(2) ? 0 : ++serial;
    OK(*model ? MPI_Comm_set_attr(comm->handle, key->handle, (void *)(intptr_t)*model)
              : MPI_Comm_delete_attr(comm->handle, key->handle));
    key->is_freed = draw(5) == 0;
    if (key->is_freed) OK(MPI_Comm_free_keyval(&key->handle));
}

static void begin_request(Request *request, const Comm *comm) {
    int me, ranks, kind = draw(KINDS), count = draw(3) ? 1 : LARGE, tag = ++serial;
    int *in = malloc(2 * count * sizeof *in), *out = in + count;
    MPI_Request *handles = request->handles;
    OK(MPI_Comm_rank(comm->handle, &me));
    OK(MPI_Comm_size(comm->handle, &ranks));
    for (int i = 0; i < count; i++) out[i] = tag + me;
    int from = (me + ranks - 1) % ranks, expected = tag + (kind == SEND ? from : ranks - 1);
    *request = (Request){comm->session, kind, count, expected, in, {MPI_REQUEST_NULL, MPI_REQUEST_NULL}};
    if (kind == SEND || kind == NEVER_MATCHED) OK(MPI_Irecv(in, count, MPI_INT, from, tag, comm->handle, handles));
    if (kind == SEND) OK(MPI_Issend(out, count, MPI_INT, (me + 1) % ranks, tag, comm->handle, handles + 1));
    if (kind == REDUCTION) OK(MPI_Iallreduce(out, in, count, MPI_INT, MPI_MAX, comm->handle, handles));
    if (kind != PERSISTENT_REDUCTION) return;
    OK(MPI_Allreduce_init(out, in, count, MPI_INT, MPI_MAX, comm->handle, MPI_INFO_NULL, handles));
    OK(MPI_Start(handles));
}

static void end_request(Request *request) {
    if (request->kind == NEVER_MATCHED) OK(MPI_Cancel(request->handles));
    if (draw(2)) OK(MPI_Waitall(2, request->handles, MPI_STATUSES_IGNORE));
    for (int done = 0; !done;) OK(MPI_Testall(2, request->handles, &done, MPI_STATUSES_IGNORE));
    if (request->kind != NEVER_MATCHED)
        CHECK(request->data[0] == request->expected && request->data[request->count - 1] == request->expected);
    if (request->kind == PERSISTENT_REDUCTION && draw(2)) OK(MPI_Request_free(request->handles));
    free(request->data);
    *request = (Request){0};
}

static void make_window(Window *window, const Comm *comm) {
    OK(MPI_Win_allocate(sizeof(int), 1, MPI_INFO_NULL, comm->handle, &window->cell, &window->handle));
    window->session = comm->session;
}

static void use_and_free_window(Window *window) {
    int value = ++serial, theirs;
    *window->cell = value;
    OK(MPI_Win_fence(0, window->handle));
    OK(MPI_Get(&theirs, 1, MPI_INT, 0, 0, 1, MPI_INT, window->handle));
    OK(MPI_Win_fence(0, window->handle));
    CHECK(theirs == value);
    OK(MPI_Win_free(&window->handle));
    *window = (Window){0};
}

// Transfers that involve other ranks must be completed first. The rest is left to the session.
static void close_session(int session) {
    for (Request *request = requests; request < requests + REQUESTS; request++)
        if (request->session == session && request->kind != NEVER_MATCHED) end_request(request);
    OK(MPI_Session_finalize(&sessions[session]));
    is_open[session] = 0;
    for (Request *request = requests; request < requests + REQUESTS; request++)
        if (request->session == session) free(request->data), *request = (Request){0};
    for (int i = 0; i < COMMS; i++)
        if (comms[i].session == session) comms[i] = (Comm){0};
    for (int i = 0; i < WINDOWS; i++)
        if (windows[i].session == session) windows[i] = (Window){0};
}

static void take_step(void) {
    int session = 1 + draw(SESSIONS), action = draw(20);
    Comm *comm = &comms[draw(COMMS)], *other = &comms[draw(COMMS)];
    Request *request = &requests[draw(REQUESTS)];
    Window *window = &windows[draw(WINDOWS)];
    if (!is_open[session]) {
        is_open[session] = action < 4;
        if (is_open[session]) OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &sessions[session]));
    } else if (action == 0) close_session(session);
    else if (!comm->session) other->session ? derive_comm(comm, other) : found_comm(comm, session);
    else if (action < 4) free_comm(comm);
    else if (action < 9) change_attribute(comm, draw(KEYS));
    else if (action < 17) request->session ? end_request(request) : begin_request(request, comm);
    else if (action < 18) window->session ? use_and_free_window(window) : make_window(window, comm);
    else exercise(comm->handle);
    CHECK(deleted == due);
}

int main(void) {
    unsigned first = 1, last = under_valgrind() ? 4 : 100;
    const char *seeds = getenv("LIFECYCLE_SEEDS");
    if (seeds && sscanf(seeds, "%u-%u", &first, &last) == 1) last = first;
    // The world model is open for the first half of the seeds.
    start(0);
    Holdings before = holdings(1);
    for (unsigned seed = first; seed <= last; seed++) {
        if (seed == first + (last - first + 1) / 2) OK(MPI_Finalize());
        // Each seed starts from the same state, so that it can be run alone.
        memset(keys, 0, sizeof keys);
        serial = 0;
        if (rank == 0) dprintf(1, "seed %u\n", seed);
        state = seed;
        for (int step = 0; step < STEPS; step++) take_step();
        for (int session = 1; session <= SESSIONS; session++)
            if (is_open[session]) close_session(session);
        CHECK(deleted == due && still_holds(before));
    }
    CHECK(seeds || due > 0);
    return passed();
}

// area: tools
// ranks: 2
// flags: none
// flags: --profile profile.html
#include <mpi.h>
#include "check.h"

static MPI_T_pvar_session session;
static int events, dropped, farewells, frees_itself;
static MPI_T_event_instance last_instance;

static MPI_T_pvar_handle measure(const char *name, int variable_class) {
    int index, count;
    MPI_T_pvar_handle handle;
    OK(MPI_T_pvar_get_index(name, variable_class, &index));
    OK(MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count));
    return handle;
}

static unsigned long long value_of(MPI_T_pvar_handle handle) {
    unsigned long long value;
    OK(MPI_T_pvar_read(session, handle, &value));
    return value;
}

static void swap(void) {
    int out[3] = {0}, in[3];
    OK(MPI_Sendrecv(out, 3, MPI_INT, 1 - rank, 0, in, 3, MPI_INT, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE));
}

static void on_free(MPI_T_event_registration registration, MPI_T_cb_safety safety, void *data) { ++*(int *)data; }

static void on_dropped(MPI_Count count, MPI_T_event_registration registration, int source, MPI_T_cb_safety safety,
                       void *data) {
    CHECK(data == &events);
    dropped += count;
}

static void on_send(MPI_T_event_instance instance, MPI_T_event_registration registration, MPI_T_cb_safety safety,
                    void *data) {
    struct { unsigned long long bytes; int peer; } copy;
    int peer, source, me;
    MPI_Count then, now;
    OK(MPI_T_event_copy(instance, &copy));
    OK(MPI_T_event_read(instance, 1, &peer));
    OK(MPI_T_event_get_source(instance, &source));
    OK(MPI_T_event_get_timestamp(instance, &then));
    OK(MPI_T_source_get_timestamp(source, &now));
    OK(MPI_Comm_rank(WORLD, &me));
    CHECK(copy.bytes == 12 && copy.peer == peer && peer == 1 - me && then <= now);
    ++*(int *)data;
    last_instance = instance;
    if (frees_itself) OK(MPI_T_event_handle_free(registration, &farewells, on_free));
    CHECK(farewells == 0);
}

static void check_queues(void) {
    MPI_T_pvar_handle posted = measure("posted_receives", MPI_T_PVAR_CLASS_LEVEL);
    MPI_T_pvar_handle unexpected = measure("unexpected_messages", MPI_T_PVAR_CLASS_LEVEL);
    CHECK(MPI_T_pvar_start(session, posted) == MPI_T_ERR_PVAR_NO_STARTSTOP);
    CHECK(MPI_T_pvar_reset(session, posted) == MPI_T_ERR_PVAR_NO_WRITE);
    MPI_Request request;
    OK(MPI_Irecv(NULL, 0, MPI_INT, 0, 1, MPI_COMM_SELF, &request));
    OK(MPI_Send(NULL, 0, MPI_INT, 0, 2, MPI_COMM_SELF));
    OK(MPI_Probe(0, 2, MPI_COMM_SELF, MPI_STATUS_IGNORE));
    // The other rank may be ahead by a message.
    CHECK(value_of(posted) == 1 && value_of(unexpected) >= 1);
    OK(MPI_Sendrecv(NULL, 0, MPI_INT, 0, 1, NULL, 0, MPI_INT, 0, 2, MPI_COMM_SELF, MPI_STATUS_IGNORE));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK(value_of(posted) == 0);
}

// One call raises more events than the queue holds.
static void flood(void) {
    enum { SENDS = 5000 };
    static MPI_Request requests[SENDS];
    int out[3] = {0}, in[3];
    for (int i = 0; i < SENDS; i++) OK(MPI_Send_init(out, 3, MPI_INT, 1 - rank, 0, WORLD, &requests[i]));
    events = 0;
    OK(MPI_Startall(SENDS, requests));
    CHECK(dropped > 0 && events + dropped == SENDS);
    for (int i = 0; i < SENDS; i++) OK(MPI_Recv(in, 3, MPI_INT, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE));
    OK(MPI_Waitall(SENDS, requests, MPI_STATUSES_IGNORE));
    for (int i = 0; i < SENDS; i++) OK(MPI_Request_free(&requests[i]));
}

int main(void) {
    int provided, index;
    unsigned long long value;
    MPI_T_event_registration registration;
    OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided));
    OK(MPI_T_pvar_session_create(&session));
    MPI_T_pvar_handle messages = measure("point_to_point_messages_sent", MPI_T_PVAR_CLASS_COUNTER);
    MPI_T_pvar_handle bytes = measure("point_to_point_bytes_sent", MPI_T_PVAR_CLASS_AGGREGATE);
    OK(MPI_T_pvar_start(session, messages));
    start(2);
    swap();
    CHECK(value_of(messages) == 1 && value_of(bytes) == 0);
    OK(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES));
    swap();
    OK(MPI_T_pvar_readreset(session, messages, &value));
    CHECK(value == 2 && value_of(messages) == 0 && value_of(bytes) == 12);
    OK(MPI_T_pvar_write(session, bytes, (unsigned long long[]){100}));
    swap();
    OK(MPI_T_pvar_stop(session, MPI_T_PVAR_ALL_HANDLES));
    check_queues();

    OK(MPI_T_event_get_index("point_to_point_send", &index));
    OK(MPI_T_event_handle_alloc(index, NULL, MPI_INFO_NULL, &registration));
    OK(MPI_T_event_register_callback(registration, MPI_T_CB_REQUIRE_THREAD_SAFE, MPI_INFO_NULL, &events, on_send));
    OK(MPI_T_event_set_dropped_handler(registration, on_dropped));
    swap();
    CHECK(events == 1 && MPI_T_event_get_source(last_instance, &index) == MPI_T_ERR_INVALID_HANDLE);
    flood();
    events = 0, frees_itself = 1;
    swap();
    swap();
    CHECK(events == 1 && farewells == 1);
    OK(MPI_Finalize());

    CHECK(value_of(messages) == 1 && value_of(bytes) == 112);
    CHECK(MPI_T_pvar_read(session, MPI_T_PVAR_ALL_HANDLES, &value) == MPI_T_ERR_INVALID_HANDLE);
    OK(MPI_T_pvar_session_free(&session));
    CHECK(MPI_T_pvar_read(session, bytes, &value) == MPI_T_ERR_INVALID_SESSION);
    OK(MPI_T_finalize());
    return passed();
}

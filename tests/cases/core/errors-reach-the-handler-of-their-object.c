// Handlers are inherited, outlive their handles and serve one kind of object. Errors without an object go to
// MPI_COMM_SELF, or to MPI_COMM_WORLD if only that has been given a handler. So do those of an object without one.
// area: core
// ranks: 1
#include <mpi.h>
#include "check.h"

static MPI_Comm seen_comm;
static MPI_Session seen_session;
static int seen_code;

static void on_comm(MPI_Comm *comm, int *code, ...) { seen_comm = *comm, seen_code = *code; }
static void on_session(MPI_Session *session, int *code, ...) { seen_session = *session, seen_code = *code; }

int main(void) {
    MPI_Errhandler for_comms, for_sessions;
    MPI_Session session;
    MPI_Group group;
    MPI_Comm child;
    MPI_Info info;
    OK(MPI_Session_create_errhandler(on_session, &for_sessions));
    OK(MPI_Info_create(&info));
    OK(MPI_Info_set(info, "thread_level", "plenty"));
    CHECK(MPI_Session_init(info, for_sessions, &session) == MPI_ERR_INFO_VALUE);
    CHECK(seen_session == MPI_SESSION_NULL && seen_code == MPI_ERR_INFO_VALUE);
    OK(MPI_Info_free(&info));
    OK(MPI_Session_init(MPI_INFO_NULL, for_sessions, &session));
    CHECK(MPI_Group_from_session_pset(session, "mpi://NOWHERE", &group) == MPI_ERR_ARG && seen_session == session);

    start(1);
    MPI_Comm older;
    OK(MPI_Comm_dup(WORLD, &older));
    OK(MPI_Comm_create_errhandler(on_comm, &for_comms));
    OK(MPI_Comm_set_errhandler(WORLD, for_comms));
    OK(MPI_Errhandler_free(&for_comms));
    CHECK(for_comms == MPI_ERRHANDLER_NULL);
    child = WORLD;
    CHECK(MPI_Comm_split(older, -5, 0, &child) == MPI_ERR_ARG && seen_comm == WORLD && child == MPI_COMM_NULL);
    OK(MPI_Comm_free(&older));

    MPI_Datatype two_ints;
    int room[3];
    OK(MPI_Type_vector(2, 1, 2, MPI_INT, &two_ints));
    OK(MPI_Type_commit(&two_ints));
    CHECK(MPI_Sendrecv("abcde", 5, MPI_CHAR, 0, 0, room, 1, two_ints, 0, 0, WORLD, MPI_STATUS_IGNORE) == MPI_ERR_TYPE);
    OK(MPI_Type_free(&two_ints));

    OK(MPI_Comm_dup(WORLD, &child));
    OK(MPI_Comm_call_errhandler(child, MPI_ERR_IO));
    CHECK(seen_comm == child && seen_code == MPI_ERR_IO);
    CHECK(MPI_Comm_set_errhandler(child, for_sessions) == MPI_ERR_ERRHANDLER);

    CHECK(MPI_Info_free(&info) == MPI_ERR_INFO && seen_comm == WORLD);
    OK(MPI_Comm_get_errhandler(child, &for_comms));
    OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, for_comms));
    CHECK(MPI_Comm_rank(MPI_COMM_NULL, &rank) == MPI_ERR_COMM && seen_comm == MPI_COMM_SELF);

    OK(MPI_Errhandler_free(&for_comms));
    OK(MPI_Errhandler_free(&for_sessions));
    OK(MPI_Comm_free(&child));
    OK(MPI_Session_finalize(&session));
    return finish();
}

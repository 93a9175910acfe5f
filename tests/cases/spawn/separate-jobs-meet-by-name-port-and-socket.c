// Singletons that share nothing find a server by name and queue at its port, or join through a socket.
// area: spawn
// ranks: singleton
#include <mpi.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include "family.h"

enum { CLIENTS = 3 };

static char service[300], port[MPI_MAX_PORT_NAME];

static void begin(void) {
    start(1);
    OK(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN));
    OK(MPI_Comm_set_errhandler(SELF, MPI_ERRORS_RETURN));
}

static void signal_step(int socket) { CHECK(write(socket, "x", 1) == 1); }

static void await_step(int socket) {
    char byte;
    CHECK(read(socket, &byte, 1) == 1 && byte == 'x');
}

static int client(int socket) {
    MPI_Comm server;
    begin();
    await_step(socket);
    // The server makes no call meanwhile.
    OK(MPI_Lookup_name(service, MPI_INFO_NULL, port));
    CHECK(class_of(MPI_Publish_name(service, MPI_INFO_NULL, port)) == MPI_ERR_SERVICE);
    signal_step(socket);
    strcat(port, "\r\n");
    OK(MPI_Comm_connect(port, MPI_INFO_NULL, 0, WORLD, &server));
    meet(server, 1, 2);
    await_step(socket);
    signal_step(socket);
    // The port closes while this waits, or has closed before.
    CHECK(class_of(MPI_Comm_connect(port, MPI_INFO_NULL, 0, WORLD, &server)) == MPI_ERR_PORT);
    CHECK(class_of(MPI_Comm_connect(port, MPI_INFO_NULL, 0, WORLD, &server)) == MPI_ERR_PORT);
    CHECK(server == MPI_COMM_NULL && class_of(MPI_Lookup_name(service, MPI_INFO_NULL, port)) == MPI_ERR_NAME);
    signal_step(socket);
    OK(MPI_Comm_join(socket, &server));
    signal_step(socket);
    meet(server, 1, 2);
    return MPI_Finalize();
}

int main(void) {
    int sockets[CLIENTS], ends[2], status;
    MPI_Comm other;
    sprintf(service, "a service with a long name %0200d", getpid());
    for (int i = 0; i < CLIENTS; i++) {
        OK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
        if (fork() == 0) return close(ends[0]) + client(ends[1]);
        sockets[i] = ends[0];
        close(ends[1]);
    }
    begin();
    OK(MPI_Open_port(MPI_INFO_NULL, port));
    OK(MPI_Publish_name(service, MPI_INFO_NULL, port));
    CHECK(class_of(MPI_Comm_connect(port, MPI_INFO_NULL, 0, WORLD, &other)) == MPI_ERR_PORT);
    CHECK(class_of(MPI_Comm_connect("tutti-port:12", MPI_INFO_NULL, 0, WORLD, &other)) == MPI_ERR_PORT);
    CHECK(class_of(MPI_Comm_accept(port, MPI_INFO_NULL, 1, WORLD, &other)) == MPI_ERR_ROOT);
    for (int i = 0; i < CLIENTS; i++) signal_step(sockets[i]), await_step(sockets[i]);
    for (int i = 0; i < CLIENTS; i++) {
        OK(MPI_Comm_accept(port, MPI_INFO_NULL, 0, WORLD, &other));
        meet(other, 0, 2);
    }

    CHECK(class_of(MPI_Unpublish_name(service, MPI_INFO_NULL, "another port")) == MPI_ERR_SERVICE);
    OK(MPI_Unpublish_name(service, MPI_INFO_NULL, port));
    for (int i = 0; i < CLIENTS; i++) signal_step(sockets[i]), await_step(sockets[i]);
    usleep(100000);
    OK(MPI_Close_port(port));
    CHECK(class_of(MPI_Close_port(port)) == MPI_ERR_PORT);
    CHECK(class_of(MPI_Comm_accept(port, MPI_INFO_NULL, 0, WORLD, &other)) == MPI_ERR_PORT);

    for (int i = 0; i < CLIENTS; i++) {
        await_step(sockets[i]);
        OK(MPI_Comm_join(sockets[i], &other));
        await_step(sockets[i]);
        meet(other, 0, 2);
    }
    for (int i = 0; i < CLIENTS; i++) CHECK(wait(&status) > 0 && status == 0);
    CHECK(class_of(MPI_Comm_join(sockets[0], &other)) == MPI_ERR_ARG && other == MPI_COMM_NULL);
    return finish();
}

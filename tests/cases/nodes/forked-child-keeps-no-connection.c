// A child holds none of its parent's TCP sockets, so they close with the rank. The parent's go on working.
// area: nodes
// ranks: 2
// flags: --mca pretend_nodes 2
#include <mpi.h>
#include <netinet/in.h>
#include <sys/wait.h>
#include "check.h"

static int count_tcp_sockets(void) {
    int count = 0;
    for (int fd = 3; fd < 256; fd++) {
        struct sockaddr_in address;
        socklen_t len = sizeof address;
        count += getsockname(fd, (struct sockaddr *)&address, &len) == 0 && address.sin_family == AF_INET;
    }
    return count;
}

int main(void) {
    int status;
    start(2);
    exercise(WORLD);
    CHECK(count_tcp_sockets() >= 2);
    pid_t child = fork();
    if (child == 0) exit(count_tcp_sockets());
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    exercise(WORLD);
    return finish();
}

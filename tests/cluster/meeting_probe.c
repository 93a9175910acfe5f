// Jobs that meet across hosts. The argument is a role; files in the working directory keep separate jobs in step.
#include <arpa/inet.h>
#include <mpi.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define NONE MPI_INFO_NULL
#define CHECK(condition) ((condition) ? (void)0 : (printf("wrong: line %d: %s\n", __LINE__, #condition), exit(1)))

static int rank;
static char port[MPI_MAX_PORT_NAME], host[MPI_MAX_PROCESSOR_NAME];

static void post(const char *file, const char *text) {
    FILE *draft = fopen(host, "w");
    CHECK(draft && fprintf(draft, "%s\n", text) > 0 && fclose(draft) == 0 && rename(host, file) == 0);
}

static void await(const char *file, char *text) {
    FILE *posted;
    while (!(posted = fopen(file, "r"))) usleep(10000);
    CHECK(!text || fgets(text, MPI_MAX_PORT_NAME, posted));
    fclose(posted);
}

static int class_of(int code) {
    MPI_Error_class(code, &code);
    return code;
}

// Merges the groups, and prints how many share this host's memory.
static void meet(const char *way, MPI_Comm other) {
    MPI_Comm all, node;
    MPI_Win window;
    int size, sharers, one = 1, sum, *cell;
    MPI_Comm_set_errhandler(other, MPI_ERRORS_ARE_FATAL);
    MPI_Intercomm_merge(other, 0, &all);
    MPI_Comm_size(all, &size);
    MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, all);
    CHECK(sum == size);
    MPI_Comm_split_type(all, MPI_COMM_TYPE_SHARED, 0, NONE, &node);
    MPI_Comm_size(node, &sharers);
    MPI_Win_allocate_shared(sizeof *cell, 1, NONE, node, &cell, &window);
    MPI_Win_free(&window);
    printf("%s: %d of %d on %s\n", way, sharers, size, host);
    MPI_Comm_free(&node);
    MPI_Comm_disconnect(&all);
    MPI_Comm_disconnect(&other);
}

static void parent(char *program) {
    MPI_Comm children;
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "host", "n2:2,n1");
    CHECK(MPI_Publish_name("parent", NONE, "the port") == MPI_SUCCESS);
    CHECK(MPI_Comm_spawn(program, (char *[]){"child", NULL}, 3, info, 0, WORLD, &children, MPI_ERRCODES_IGNORE) == 0);
    meet("spawn", children);
}

static void child(void) {
    MPI_Comm other;
    MPI_Comm_get_parent(&other);
    CHECK(MPI_Lookup_name("parent", NONE, port) == MPI_SUCCESS && strcmp(port, "the port") == 0);
    CHECK(class_of(MPI_Publish_name("parent", NONE, "mine")) == MPI_ERR_SERVICE);
    meet("spawn", other);
}

static void server(void) {
    MPI_Comm other;
    if (rank == 0) {
        CHECK(MPI_Open_port(NONE, port) == MPI_SUCCESS);
        post("port", port);
        await("timed-out", NULL);
    }
    CHECK(MPI_Comm_accept(port, NONE, 0, WORLD, &other) == MPI_SUCCESS);
    meet("port", other);
    if (rank > 0) return;
    usleep(300000);
    MPI_Close_port(port);
    await("turned-away", NULL);

    struct sockaddr_in address = {.sin_family = AF_INET};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(listen(listener, 1) == 0 && getsockname(listener, (void *)&address, &(socklen_t){sizeof address}) == 0);
    sprintf(port, "%d", ntohs(address.sin_port));
    post("socket", port);
    CHECK(MPI_Comm_join(accept(listener, NULL, NULL), &other) == MPI_SUCCESS);
    meet("join", other);
}

static void client(void) {
    MPI_Comm other;
    MPI_Info impatient;
    MPI_Info_create(&impatient);
    MPI_Info_set(impatient, "timeout", "0.3");
    await("port", port);
    CHECK(class_of(MPI_Comm_connect(port, impatient, 0, WORLD, &other)) == MPI_ERR_PORT);
    if (rank == 0) post("timed-out", "");
    CHECK(MPI_Comm_connect(port, NONE, 0, WORLD, &other) == MPI_SUCCESS);
    meet("port", other);
    CHECK(class_of(MPI_Comm_connect(port, NONE, 0, WORLD, &other)) == MPI_ERR_PORT);
    if (rank > 0) return;
    post("turned-away", "");

    struct addrinfo *found;
    int end = socket(AF_INET, SOCK_STREAM, 0);
    await("socket", port);
    CHECK(getaddrinfo("n1", strtok(port, "\n"), &(struct addrinfo){.ai_family = AF_INET}, &found) == 0);
    CHECK(connect(end, found->ai_addr, found->ai_addrlen) == 0 && MPI_Comm_join(end, &other) == MPI_SUCCESS);
    meet("join", other);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Get_processor_name(host, &(int){0});
    if (strcmp(argv[1], "parent") == 0) parent(argv[0]);
    if (strcmp(argv[1], "child") == 0) child();
    if (strcmp(argv[1], "server") == 0) server();
    if (strcmp(argv[1], "client") == 0) client();
    return MPI_Finalize();
}

/* A libmpi.so.12 that runs the prebuilt IMB-MPI1, which has MPICH's ABI, on Open MPI. It translates the handles and
 * the calls that the benchmarks of sweep.py use, for a few instructions a call. Build it with Open MPI's header. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { THEIR_COMM_NULL = 0x04000000, THEIR_WORLD = 0x44000000, THEIR_UNDEFINED = -32766, MOST_HANDLES = 256 };

/* Open MPI's header has declared the name with other types. */
#define ENTRY(name, ...) \
    int their_##name(__VA_ARGS__) __asm__("MPI_" #name); \
    int their_##name(__VA_ARGS__)

/* Communicators and groups, by the low byte of their handles. */
static void *objects[MOST_HANDLES] = {MPI_COMM_WORLD};

static _Noreturn void refuse(const char *what, int handle) {
    fprintf(stderr, "imb_open_mpi.c: cannot translate the %s %#x\n", what, handle);
    exit(1);
}

static void *object(int handle) { return objects[handle % MOST_HANDLES]; }

static int keep(void *new_object) {
    for (int index = 1; index < MOST_HANDLES; index++)
        if (!objects[index]) {
            objects[index] = new_object;
            return THEIR_WORLD + index;
        }
    refuse("handle after", MOST_HANDLES);
}

static MPI_Datatype type(int handle) {
    switch (handle) {
    case 0x4c00010d: return MPI_BYTE;
    case 0x4c000101: return MPI_CHAR;
    case 0x4c000405: return MPI_INT;
    case 0x4c00040a: return MPI_FLOAT;
    case 0x4c00080b: return MPI_DOUBLE;
    default: refuse("datatype", handle);
    }
}

static MPI_Op operation(int handle) {
    switch (handle) {
    case 0x58000001: return MPI_MAX;
    case 0x58000002: return MPI_MIN;
    case 0x58000003: return MPI_SUM;
    default: refuse("operation", handle);
    }
}

/* The two ABIs have MPI_ANY_SOURCE and MPI_PROC_NULL the other way round. */
static int peer(int rank) { return rank >= 0 ? rank : rank == -2 ? MPI_ANY_SOURCE : MPI_PROC_NULL; }

ENTRY(Abort, int comm, int code) { return PMPI_Abort(object(comm), code); }
ENTRY(Alloc_mem, MPI_Aint bytes, int info, void *base) { return PMPI_Alloc_mem(bytes, MPI_INFO_NULL, base); }
ENTRY(Comm_rank, int comm, int *rank) { return PMPI_Comm_rank(object(comm), rank); }
ENTRY(Comm_size, int comm, int *size) { return PMPI_Comm_size(object(comm), size); }
ENTRY(Comm_compare, int a, int b, int *result) { return PMPI_Comm_compare(object(a), object(b), result); }
ENTRY(Type_size, int datatype, int *size) { return PMPI_Type_size(type(datatype), size); }
ENTRY(Barrier, int comm) { return PMPI_Barrier(object(comm)); }

ENTRY(Type_get_extent, int datatype, MPI_Aint *lower, MPI_Aint *extent) {
    return PMPI_Type_get_extent(type(datatype), lower, extent);
}

ENTRY(Comm_split, int comm, int color, int key, int *part) {
    MPI_Comm ours;
    int code = PMPI_Comm_split(object(comm), color == THEIR_UNDEFINED ? MPI_UNDEFINED : color, key, &ours);
    *part = ours == MPI_COMM_NULL ? THEIR_COMM_NULL : keep(ours);
    return code;
}

ENTRY(Comm_free, int *comm) {
    MPI_Comm ours = object(*comm);
    objects[*comm % MOST_HANDLES] = NULL;
    *comm = THEIR_COMM_NULL;
    return PMPI_Comm_free(&ours);
}

ENTRY(Comm_group, int comm, int *group) {
    MPI_Group ours;
    int code = PMPI_Comm_group(object(comm), &ours);
    *group = keep(ours);
    return code;
}

ENTRY(Group_translate_ranks, int from, int count, const int *ranks, int to, int *translated) {
    return PMPI_Group_translate_ranks(object(from), count, ranks, object(to), translated);
}

/* IMB reads no status unless it was built to check its data. */
ENTRY(Send, const void *data, int count, int datatype, int to, int tag, int comm) {
    return PMPI_Send(data, count, type(datatype), peer(to), tag, object(comm));
}

ENTRY(Recv, void *data, int count, int datatype, int from, int tag, int comm, void *status) {
    return PMPI_Recv(data, count, type(datatype), peer(from), tag, object(comm), &(MPI_Status){0});
}

ENTRY(Sendrecv, const void *out, int out_count, int out_type, int to, int out_tag, void *in, int in_count, int in_type,
      int from, int in_tag, int comm, void *status) {
    return PMPI_Sendrecv(out, out_count, type(out_type), peer(to), out_tag, in, in_count, type(in_type), peer(from),
                         in_tag, object(comm), &(MPI_Status){0});
}

ENTRY(Bcast, void *data, int count, int datatype, int root, int comm) {
    return PMPI_Bcast(data, count, type(datatype), root, object(comm));
}

ENTRY(Reduce, const void *out, void *in, int count, int datatype, int op, int root, int comm) {
    return PMPI_Reduce(out, in, count, type(datatype), operation(op), root, object(comm));
}

ENTRY(Allreduce, const void *out, void *in, int count, int datatype, int op, int comm) {
    return PMPI_Allreduce(out, in, count, type(datatype), operation(op), object(comm));
}

#define BLOCKS const void *out, int out_count, int out_type, void *in, int in_count, int in_type
#define OUR_BLOCKS out, out_count, type(out_type), in, in_count, type(in_type)

ENTRY(Allgather, BLOCKS, int comm) { return PMPI_Allgather(OUR_BLOCKS, object(comm)); }
ENTRY(Alltoall, BLOCKS, int comm) { return PMPI_Alltoall(OUR_BLOCKS, object(comm)); }
ENTRY(Gather, BLOCKS, int root, int comm) { return PMPI_Gather(OUR_BLOCKS, root, object(comm)); }
ENTRY(Scatter, BLOCKS, int root, int comm) { return PMPI_Scatter(OUR_BLOCKS, root, object(comm)); }

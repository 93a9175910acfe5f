// One call of any collective, with data that every rank can work out, and a check of each byte around its result.
#pragma once
#include <stdint.h>

enum { MOST_RANKS = 32, MOST_BYTES = 5 << 20, OFFSETS = 4099, GUARD = 24, UNTOUCHED = 0xa5 };
enum { BLOCKING, NONBLOCKING, PERSISTENT, FORMS };
enum { BCAST, GATHER, GATHERV, SCATTER, SCATTERV, REDUCE, ROOTED, ALLREDUCE = ROOTED, SCAN, EXSCAN, REDUCE_SCATTER,
       REDUCE_SCATTER_BLOCK, ALLGATHER, ALLGATHERV, ALLTOALL, ALLTOALLV, ALLTOALLW, OPERATIONS };
// Bytes move back to back, or with gaps on one side or on some ranks. Reductions use the element of that index.
enum { PLAIN, SENT_WITH_GAPS, RECEIVED_WITH_GAPS, ODD_RANKS_WITH_GAPS, STYLES };

struct element { MPI_Datatype type; size_t bytes, extent; MPI_Op op; };
struct side { struct element element; unsigned char *data; size_t room; int counts[MOST_RANKS], places[MOST_RANKS]; };
struct trial {
    MPI_Comm comm;
    int operation, bytes, form, style, in_place, root;
    int me, n, count, serial;
    struct side send, receive;
    MPI_Datatype send_types[MOST_RANKS], receive_types[MOST_RANKS];
    int send_offsets[MOST_RANKS], receive_offsets[MOST_RANKS];
    MPI_Request request;
};

// Long data has longer elements, since a build without optimisation takes seconds to pack megabytes one byte at a time.
enum { MOST_FINE_BYTES = 2100, COARSE_BYTES = 251, COARSE_WORDS = 61 };
static struct elements { struct element dense, sparse, reduced[STYLES]; } fine, coarse;
static uint32_t noise[MOST_BYTES / 4 + OFFSETS];

// Triangular matrices, whose product does not commute. Twelve bytes divide no chunk.
static void multiply(const uint32_t *left, uint32_t *right) {
    right[1] = (left[0] | 1) * right[1] + left[1] * (right[2] | 1);
    right[0] = (left[0] | 1) * (right[0] | 1), right[2] = (left[2] | 1) * (right[2] | 1);
}

static void multiply_all(void *left, void *right, int *count, MPI_Datatype *type) {
    for (int i = 0; i < *count; i++) multiply((uint32_t *)left + 3 * i, (uint32_t *)right + 3 * i);
    (void)type;
}

// Each element is followed by a gap of one word.
static void add_between_gaps(void *left, void *right, int *count, MPI_Datatype *type) {
    int words = *type == fine.reduced[3].type ? 1 : COARSE_WORDS;
    for (int i = 0; i < *count * (words + 1); i += words + 1) {
        for (int word = i; word < i + words; word++) ((uint32_t *)right)[word] += ((uint32_t *)left)[word];
    }
}

static struct element run_of(int count, MPI_Datatype basic, int basic_bytes, int gap) {
    struct element run = {.bytes = count * basic_bytes, .extent = (count + gap) * basic_bytes, .op = MPI_OP_NULL};
    MPI_Datatype solid;
    OK(MPI_Type_contiguous(count, basic, &solid) || MPI_Type_create_resized(solid, 0, run.extent, &run.type));
    OK(MPI_Type_commit(&run.type) || MPI_Type_free(&solid));
    return run;
}

static void prepare_trials(void) {
    uint64_t state = 1;
    for (size_t i = 0; i < sizeof noise / 4; i++) noise[i] = (state = state * 6364136223846793005u + 1) >> 32;
    fine.dense = fine.reduced[1] = (struct element){MPI_UNSIGNED_CHAR, 1, 1, MPI_BXOR};
    fine.sparse = run_of(1, MPI_UNSIGNED_CHAR, 1, 1);
    coarse.dense = run_of(COARSE_BYTES, MPI_UNSIGNED_CHAR, 1, 0);
    coarse.sparse = run_of(COARSE_BYTES, MPI_UNSIGNED_CHAR, 1, 3);
    fine.reduced[0] = (struct element){MPI_UINT32_T, 4, 4, MPI_SUM};
    coarse.reduced[1] = (struct element){MPI_UINT64_T, 8, 8, MPI_BXOR};
    fine.reduced[2] = run_of(3, MPI_UINT32_T, 4, 0);
    fine.reduced[3] = run_of(1, MPI_UINT32_T, 4, 1);
    coarse.reduced[3] = run_of(COARSE_WORDS, MPI_UINT32_T, 4, 1);
    OK(MPI_Op_create(multiply_all, 0, &fine.reduced[2].op) || MPI_Op_create(add_between_gaps, 1, &fine.reduced[3].op));
    coarse.reduced[2] = fine.reduced[2], coarse.reduced[3].op = fine.reduced[3].op;
}

static void end_trials(void) {
    OK(MPI_Type_free(&fine.sparse.type) || MPI_Type_free(&coarse.dense.type) || MPI_Type_free(&coarse.sparse.type));
    OK(MPI_Type_free(&coarse.reduced[3].type));
    for (int style = 2; style < STYLES; style++) OK(MPI_Type_free(&fine.reduced[style].type) || MPI_Op_free(&fine.reduced[style].op));
}

#define IS(name) (t->operation == name)
static int reduces(const struct trial *t) { return t->operation >= REDUCE && t->operation <= REDUCE_SCATTER_BLOCK; }
static int shares_out(const struct trial *t) { return IS(REDUCE_SCATTER) || IS(REDUCE_SCATTER_BLOCK); }
static int gathers(const struct trial *t) { return IS(GATHER) || IS(GATHERV); }
static int scatters(const struct trial *t) { return IS(SCATTER) || IS(SCATTERV); }
static int sends_many(const struct trial *t) { return scatters(t) || shares_out(t) || t->operation >= ALLTOALL; }
static int receives_many(const struct trial *t) { return gathers(t) || t->operation >= ALLGATHER; }
static int is_uneven(const struct trial *t) {
    return IS(GATHERV) || IS(SCATTERV) || IS(REDUCE_SCATTER) || IS(ALLGATHERV) || t->operation >= ALLTOALLV;
}

// Uneven blocks are empty, short or full, so that one call mixes them.
static int count_between(const struct trial *t, int from, int to) {
    int turn = (receives_many(t) ? from : 0) + (sends_many(t) ? to : 0) + t->bytes + t->style;
    return !is_uneven(t) || turn % 4 >= 2 ? t->count : turn % 4 * (t->count / 37 + 1);
}

static const unsigned char *data_between(const struct trial *t, int from, int to) {
    return (unsigned char *)&noise[(t->serial * 1009u + from * 67 + (sends_many(t) ? to : 0)) % OFFSETS];
}

// Uneven blocks lie backwards, with an element between them, where the call allows that.
static void lay_out(const struct trial *t, struct side *side, int blocks, int is_receive) {
    int apart = is_uneven(t) && !reduces(t), end = 0;
    for (int i = 0; i < blocks; i++) {
        int block = apart ? blocks - 1 - i : i;
        side->counts[block] = is_receive ? count_between(t, block, t->me) : count_between(t, t->me, block);
        side->places[block] = end;
        end += side->counts[block] + apart;
    }
    side->room = end * side->element.extent + 2 * GUARD;
    CHECK((side->data = malloc(side->room)) != NULL);
}

static void spread(const struct side *side, unsigned char *image, int block, const unsigned char *packed, int count) {
    size_t bytes = side->element.bytes, extent = side->element.extent;
    unsigned char *to = image + GUARD + side->places[block] * extent;
    if (bytes == extent) memcpy(to, packed, count * bytes);
    else if (bytes == 1) for (int i = 0; i < count; i++) to[i * extent] = packed[i];
    else for (int i = 0; i < count; i++) memcpy(to + i * extent, packed + i * bytes, bytes);
}

// Whether this rank passes MPI_IN_PLACE.
static int is_in_place(const struct trial *t) { return t->in_place && (t->operation >= ROOTED || t->me == t->root); }

static void draw_input(const struct trial *t, unsigned char *image) {
    memset(image, UNTOUCHED, t->send.room);
    for (int to = 0; to < (sends_many(t) ? t->n : 1); to++) spread(&t->send, image, to, data_between(t, t->me, to), t->send.counts[to]);
}

static void fill(struct trial *t) {
    draw_input(t, t->send.data);
    memset(t->receive.data, UNTOUCHED, t->receive.room);
    if (IS(BCAST) ? t->me != t->root : !is_in_place(t) || scatters(t)) return;
    if (reduces(t)) memcpy(t->receive.data, t->send.data, t->send.room);
    else for (int block = 0; block < t->n; block++) {
        if (sends_many(t) || block == (IS(BCAST) ? 0 : t->me))
            spread(&t->receive, t->receive.data, block, data_between(t, t->me, block), t->receive.counts[block]);
    }
}

// In rank order, from the right.
static void draw_reduction(const struct trial *t, unsigned char *image) {
    int count = t->receive.counts[0], last = IS(SCAN) ? t->me : IS(EXSCAN) ? t->me - 1 : t->n - 1;
    size_t bytes = count * t->receive.element.bytes;
    uint32_t *sum = malloc(bytes + 1);
    memcpy(sum, data_between(t, last, t->me), bytes);
    for (int from = last - 1; from >= 0; from--) {
        const uint32_t *left = (const uint32_t *)data_between(t, from, t->me);
        if (t->style == 1) for (size_t i = 0; i < bytes; i++) ((unsigned char *)sum)[i] ^= ((const unsigned char *)left)[i];
        else if (t->style == 2) for (int i = 0; i < count; i++) multiply(left + 3 * i, sum + 3 * i);
        else for (size_t i = 0; i < bytes / 4; i++) sum[i] += left[i];
    }
    spread(&t->receive, image, 0, (unsigned char *)sum, count);
    free(sum);
}

static void compare(const struct trial *t, const char *what, const unsigned char *got, const unsigned char *wanted, size_t len) {
    if (memcmp(got, wanted, len) == 0) return;
    long at = 0;
    while (got[at] == wanted[at]) at++;
    dprintf(1, "FAIL byte %ld of the %s at rank %d of %d: operation %d, %d bytes, form %d, style %d, in place %d, root %d\n",
            at - GUARD, what, t->me, t->n, t->operation, t->bytes, t->form, t->style, t->in_place, t->root);
    _exit(99);
}

static void verify(const struct trial *t) {
    unsigned char *image = malloc(t->send.room + t->receive.room);
    draw_input(t, image);
    compare(t, "input", t->send.data, image, t->send.room);
    memset(image, UNTOUCHED, t->receive.room);
    int has_result = gathers(t) || IS(REDUCE) ? t->me == t->root : IS(EXSCAN) ? t->me > 0 : !(scatters(t) && is_in_place(t));
    if (has_result && reduces(t)) draw_reduction(t, image);
    else if (has_result) for (int block = 0; block < (receives_many(t) ? t->n : 1); block++)
        spread(&t->receive, image, block, data_between(t, receives_many(t) ? block : t->root, t->me), t->receive.counts[block]);
    // Undefined are what follows a share that was reduced in place, and the first rank's exclusive scan.
    size_t defined = shares_out(t) && t->in_place ? GUARD + t->receive.counts[0] * t->receive.element.extent : t->receive.room;
    compare(t, "result", t->receive.data, image, IS(EXSCAN) && !has_result ? GUARD : defined);
    free(image);
}

#define CALL(blocking, nonblocking, ...) \
    OK(t->form == BLOCKING      ? MPI_##blocking(__VA_ARGS__, t->comm) \
       : t->form == NONBLOCKING ? MPI_##nonblocking(__VA_ARGS__, t->comm, &t->request) \
                                : MPI_##blocking##_init(__VA_ARGS__, t->comm, MPI_INFO_NULL, &t->request)); \
    break

static void call(struct trial *t) {
    const struct side *s = &t->send, *r = &t->receive;
    void *in = is_in_place(t) && !scatters(t) ? MPI_IN_PLACE : s->data + GUARD;
    void *out = is_in_place(t) && scatters(t) ? MPI_IN_PLACE : r->data + GUARD;
    MPI_Datatype sent = s->element.type, received = r->element.type;
    MPI_Op op = r->element.op;
    int count = t->count, root = t->root;
    switch (t->operation) {
    case BCAST: CALL(Bcast, Ibcast, out, count, received, root);
    case GATHER: CALL(Gather, Igather, in, count, sent, out, count, received, root);
    case GATHERV: CALL(Gatherv, Igatherv, in, s->counts[0], sent, out, r->counts, r->places, received, root);
    case SCATTER: CALL(Scatter, Iscatter, in, count, sent, out, count, received, root);
    case SCATTERV: CALL(Scatterv, Iscatterv, in, s->counts, s->places, sent, out, r->counts[0], received, root);
    case REDUCE: CALL(Reduce, Ireduce, in, out, count, received, op, root);
    case ALLREDUCE: CALL(Allreduce, Iallreduce, in, out, count, received, op);
    case SCAN: CALL(Scan, Iscan, in, out, count, received, op);
    case EXSCAN: CALL(Exscan, Iexscan, in, out, count, received, op);
    case REDUCE_SCATTER: CALL(Reduce_scatter, Ireduce_scatter, in, out, s->counts, received, op);
    case REDUCE_SCATTER_BLOCK: CALL(Reduce_scatter_block, Ireduce_scatter_block, in, out, count, received, op);
    case ALLGATHER: CALL(Allgather, Iallgather, in, count, sent, out, count, received);
    case ALLGATHERV: CALL(Allgatherv, Iallgatherv, in, s->counts[0], sent, out, r->counts, r->places, received);
    case ALLTOALL: CALL(Alltoall, Ialltoall, in, count, sent, out, count, received);
    case ALLTOALLV: CALL(Alltoallv, Ialltoallv, in, s->counts, s->places, sent, out, r->counts, r->places, received);
    case ALLTOALLW:
        for (int i = 0; i < t->n; i++) {
            t->send_types[i] = sent, t->send_offsets[i] = s->places[i] * s->element.extent;
            t->receive_types[i] = received, t->receive_offsets[i] = r->places[i] * r->element.extent;
        }
        CALL(Alltoallw, Ialltoallw, in, s->counts, t->send_offsets, t->send_types, out, r->counts, t->receive_offsets, t->receive_types);
    }
}

// The first two lines of `t` must be set. All ranks begin their trials in one order, and may end them in any.
static void begin(struct trial *t, int serial) {
    OK(MPI_Comm_rank(t->comm, &t->me) || MPI_Comm_size(t->comm, &t->n));
    CHECK(t->n <= MOST_RANKS && t->bytes + COARSE_BYTES <= MOST_BYTES);
    int is_odd = t->style == ODD_RANKS_WITH_GAPS && t->me % 2, sends_result = IS(BCAST) && t->me == t->root;
    const struct elements *of = t->style == PLAIN || t->bytes <= MOST_FINE_BYTES ? &fine : &coarse;
    t->send.element = reduces(t) ? of->reduced[t->style] : is_odd || t->style == SENT_WITH_GAPS ? of->sparse : of->dense;
    t->receive.element = is_odd || t->style == RECEIVED_WITH_GAPS ? of->sparse : of->dense;
    if (reduces(t) || sends_result) t->receive.element = t->send.element;
    t->count = (t->bytes + t->send.element.bytes - 1) / t->send.element.bytes;
    t->serial = serial, t->request = MPI_REQUEST_NULL;
    lay_out(t, &t->send, sends_many(t) ? t->n : 1, 0);
    lay_out(t, &t->receive, receives_many(t) ? t->n : 1, 1);
    if (shares_out(t) && t->in_place) t->receive.data = realloc(t->receive.data, t->receive.room = t->send.room);
    fill(t);
    call(t);
    if (t->form == PERSISTENT) OK(MPI_Start(&t->request));
}

static void await(struct trial *t) {
    OK(MPI_Wait(&t->request, MPI_STATUS_IGNORE));
    verify(t);
}

// Starts a persistent trial again, with other data.
static void repeat(struct trial *t) {
    t->serial++;
    fill(t);
    OK(MPI_Start(&t->request));
    await(t);
}

static void discard(struct trial *t) {
    if (t->form == PERSISTENT) OK(MPI_Request_free(&t->request));
    free(t->send.data), free(t->receive.data);
}

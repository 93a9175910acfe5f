// Built with MPICH's header. Checks each way by which a value of that ABI enters or leaves the library.
#include <mpi.h>

#include "../cases/check.h"

#define FAILS(call, class) CHECK(class_of(call) == (class))

_Static_assert(sizeof(MPI_Status) == 20 && sizeof(MPI_F08_status) == 20 && sizeof(MPI_File) == 8, "layouts");
_Static_assert(sizeof(MPI_Aint) == 8 && sizeof(MPI_Count) == 8 && sizeof(MPI_Offset) == 8, "integers");

static int comm_attribute(int key) {
    int *value, is_set;
    OK(MPI_Comm_get_attr(WORLD, key, &value, &is_set));
    CHECK(is_set);
    return *value;
}

static int refuse_deletion(MPI_Comm comm, int key, void *value, void *code) {
    CHECK(comm == MPI_COMM_SELF && key != MPI_KEYVAL_INVALID && value == &rank);
    return *(int *)code;
}

static void attributes(void) {
    CHECK(comm_attribute(MPI_IO) == MPI_ANY_SOURCE && comm_attribute(MPI_HOST) == MPI_PROC_NULL);
    int *value, is_set, key, code = MPI_ERR_ARG;
    MPI_Win window;
    OK(MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &window));
    OK(MPI_Win_get_attr(window, MPI_WIN_MODEL, &value, &is_set));
    CHECK(*value == MPI_WIN_UNIFIED);
    OK(MPI_Win_get_attr(window, MPI_WIN_CREATE_FLAVOR, &value, &is_set));
    CHECK(*value == MPI_WIN_FLAVOR_DYNAMIC);
    OK(MPI_Win_free(&window));

    OK(MPI_Comm_create_keyval(MPI_COMM_DUP_FN, refuse_deletion, &key, &code));
    OK(MPI_Comm_set_attr(MPI_COMM_SELF, key, &rank));
    FAILS(MPI_Comm_delete_attr(MPI_COMM_SELF, key), MPI_ERR_ARG);
    code = MPI_SUCCESS;
    OK(MPI_Comm_delete_attr(MPI_COMM_SELF, key));
    OK(MPI_Comm_free_keyval(&key));
    CHECK(key == MPI_KEYVAL_INVALID);
}

static int handled;

static void remember(MPI_Comm *comm, int *code, ...) {
    CHECK(*comm == WORLD);
    handled = *code;
}

static void errors(void) {
    MPI_Errhandler handler;
    OK(MPI_Errhandler_create(remember, &handler));
    OK(MPI_Errhandler_set(WORLD, handler));
    OK(MPI_Errhandler_free(&handler));
    FAILS(MPI_Bcast(&rank, 1, MPI_INT, size, WORLD), MPI_ERR_ROOT);
    CHECK(handled == MPI_ERR_ROOT);
    FAILS(MPIX_Comm_revoke(WORLD), MPI_ERR_UNSUPPORTED_OPERATION);
    CHECK(handled == MPI_ERR_UNSUPPORTED_OPERATION);
    FAILS(MPIX_Send_enqueue(&rank, 1, MPI_INT, 0, 0, WORLD), MPI_ERR_UNSUPPORTED_OPERATION);

    // What is special in the standard ABI is not here.
    FAILS(MPI_Bcast(&rank, 1, MPI_INT, -4, WORLD), MPI_ERR_ROOT);
    FAILS(MPI_Probe(0, -2, WORLD, MPI_STATUS_IGNORE), MPI_ERR_TAG);
    FAILS(MPI_Barrier(0x101), MPI_ERR_COMM);
    FAILS(MPI_Send(&rank, 1, MPI_SUM, 0, 0, WORLD), MPI_ERR_TYPE);
    int count, added;
    FAILS(MPI_Get_count(MPI_STATUS_IGNORE, MPI_INT, &count), MPI_ERR_ARG);
    OK(MPI_Send((void *)1, 0, MPI_BYTE, MPI_PROC_NULL, 0, WORLD));

    CHECK(comm_attribute(MPI_LASTUSEDCODE) == MPI_ERR_LASTCODE);
    OK(MPI_Add_error_class(&added));
    CHECK(added > MPI_ERR_LASTCODE && comm_attribute(MPI_LASTUSEDCODE) == added && class_of(added) == added);
    for (int code = 1; code < 20000; code++) {
        OK(MPI_Comm_call_errhandler(WORLD, code));
        CHECK(handled == code);
    }
    CHECK(MPI_T_cvar_get_num(&count) == MPI_T_ERR_NOT_INITIALIZED);
}

static void statuses(void) {
    MPI_Status status, back;
    MPI_Fint fortran[MPI_F_STATUS_SIZE];
    MPI_Count count;
    int is_cancelled;
    OK(MPI_Recv(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, WORLD, &status));
    status.MPI_ERROR = MPI_ERR_PENDING;
    OK(MPI_Status_set_elements_x(&status, MPI_BYTE, (5LL << 32) + 7));
    OK(MPI_Status_set_cancelled(&status, 1));
    CHECK(status.count_lo == 7 && status.count_hi_and_cancelled == 11);
    OK(MPI_Status_c2f(&status, fortran));
    CHECK(fortran[MPI_F_SOURCE] == MPI_PROC_NULL && fortran[MPI_F_TAG] == MPI_ANY_TAG);
    OK(MPI_Status_f2c(fortran, &back));
    OK(MPI_Get_count_c(&back, MPI_BYTE, &count));
    OK(MPI_Test_cancelled(&back, &is_cancelled));
    CHECK(count == (5LL << 32) + 7 && is_cancelled && back.MPI_ERROR == MPI_ERR_PENDING);
}

static void datatypes(void) {
    MPI_Datatype type, members[] = {MPI_LB, MPI_DOUBLE_INT, MPI_UB}, given[3];
    MPI_Aint places[] = {-8, 0, 40}, lower, upper, extent;
    int lengths[] = {1, 1, 1}, integers[8];
    OK(MPI_Type_struct(3, lengths, places, members, &type));
    OK(MPI_Type_lb(type, &lower));
    OK(MPI_Type_ub(type, &upper));
    OK(MPI_Type_extent(type, &extent));
    OK(MPI_Type_get_contents(type, 4, 3, 3, integers, places, given));
    CHECK(lower == -8 && upper == 40 && extent == 48 && !memcmp(members, given, sizeof given));
    OK(MPI_Type_free(&type));
    CHECK(type == MPI_DATATYPE_NULL);

    // 19 is the standard ABI's default block size.
    int global = 38, cyclic = MPI_DISTRIBUTE_CYCLIC, block = 19, processes = 2, bytes;
    OK(MPI_Type_create_darray(2, 1, 1, &global, &cyclic, &block, &processes, MPI_ORDER_C, MPI_CHAR, &type));
    OK(MPI_Type_get_true_extent(type, &lower, &extent));
    OK(MPI_Type_size(type, &bytes));
    OK(MPI_Type_get_contents(type, 8, 0, 1, integers, places, given));
    CHECK(lower == 19 && bytes == 19 && integers[4] == cyclic && integers[5] == 19 && integers[7] == MPI_ORDER_C);
    OK(MPI_Type_free(&type));
}

static void files(void) {
    MPI_File file;
    int mode = MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL | MPI_MODE_DELETE_ON_CLOSE, given;
    OK(MPI_File_open(WORLD, "data", mode, MPI_INFO_NULL, &file));
    OK(MPI_File_get_amode(MPI_File_f2c(MPI_File_c2f(file)), &given));
    CHECK(given == mode);
    OK(MPI_File_set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
    OK(MPI_File_close(&file));
    CHECK(file == MPI_FILE_NULL && MPI_File_c2f(file) == 0);
}

static void expect_stored(MPI_File file, MPI_Datatype type, MPI_Aint extent, MPI_Offset first, MPI_Offset second) {
    MPI_Aint found;
    MPI_Offset places[2];
    OK(MPI_Type_commit(&type));
    OK(MPI_File_set_view(file, 0, MPI_LONG, type, "external32", MPI_INFO_NULL));
    OK(MPI_File_get_type_extent(file, type, &found));
    for (int i = 0; i < 2; i++) OK(MPI_File_get_byte_offset(file, i, &places[i]));
    CHECK(found == extent && places[0] == first && places[1] == second);
    OK(MPI_Type_free(&type));
}

// A view in external32, where a long takes 4 bytes, builds its types again from their constructors' arguments.
static void converted_views(void) {
    MPI_File file;
    MPI_Datatype type, given;
    int sizes[] = {4, 6}, ones[] = {1, 1, 1}, integers[12];
    OK(MPI_File_open(WORLD, "view", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file));

    OK(MPI_Type_create_subarray(2, sizes, (int[]){1, 2}, ones, MPI_ORDER_FORTRAN, MPI_LONG, &type));
    OK(MPI_Type_get_contents(type, 8, 0, 1, integers, NULL, &given));
    CHECK(integers[7] == MPI_ORDER_FORTRAN);
    expect_stored(file, type, 96, 20, 36);

    int distribs[] = {MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC}, dargs[] = {MPI_DISTRIBUTE_DFLT_DARG, 1};
    MPI_Count large[] = {4, 6};
    OK(MPI_Type_create_darray_c(4, 3, 2, large, distribs, dargs, (int[]){2, 2}, MPI_ORDER_C, MPI_LONG, &type));
    OK(MPI_Type_get_contents_c(type, 10, 0, 2, 1, integers, NULL, large, &given));
    CHECK(!memcmp(integers + 3, distribs, sizeof distribs) && integers[9] == MPI_ORDER_C);
    expect_stored(file, type, 96, 52, 60);

    OK(MPI_Type_struct(3, ones, (MPI_Aint[]){0, 8, 40}, (MPI_Datatype[]){MPI_LB, MPI_LONG, MPI_UB}, &type));
    expect_stored(file, type, 40, 8, 48);
    OK(MPI_File_close(&file));
}

static void sentinels(void) {
    void *buffer;
    int bytes, in, out, is_weighted;
    OK(MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0));
    OK(MPI_Buffer_detach(&buffer, &bytes));
    CHECK(buffer == MPI_BUFFER_AUTOMATIC);
    for (int weighted = 0; weighted < 2; weighted++) {
        MPI_Comm graph;
        int *weights = weighted ? MPI_WEIGHTS_EMPTY : MPI_UNWEIGHTED;
        OK(MPI_Dist_graph_create_adjacent(WORLD, 0, NULL, weights, 0, NULL, weights, MPI_INFO_NULL, 0, &graph));
        OK(MPI_Dist_graph_neighbors_count(graph, &in, &out, &is_weighted));
        CHECK(is_weighted == weighted);
        OK(MPI_Comm_free(&graph));
    }
}

static void extensions(void) {
    int major, minor, flag = 1, length = 8;
    char text[8];
    MPI_Info info;
    OK(MPI_Abi_get_version(&major, &minor));
    CHECK(major == -1 && minor == -1);
    OK(MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &flag));
    CHECK(!flag && !MPIX_Query_cuda_support() && MPIX_Request_is_complete(MPI_REQUEST_NULL));
    OK(MPI_Info_create(&info));
    OK(MPIX_Info_set_hex(info, "key", "\x01\xfe", 2));
    OK(MPI_Info_get_string(info, "key", &length, text, &flag));
    CHECK(!strcmp(text, "01fe"));

    MPI_Comm near;
    OK(MPI_Comm_split_type(WORLD, MPIX_COMM_TYPE_NEIGHBORHOOD, 0, info, &near));
    CHECK(near == MPI_COMM_NULL);
    for (int is_common = 0; is_common < 2; is_common++) {
        OK(MPI_Info_set(info, "nbhd_common_dirname", is_common || rank ? "." : ".."));
        OK(MPI_Comm_split_type(WORLD, MPIX_COMM_TYPE_NEIGHBORHOOD, 0, info, &near));
        OK(MPI_Comm_size(near, &length));
        CHECK(length == 1 + is_common);
        OK(MPI_Comm_free(&near));
    }
    OK(MPI_Info_free(&info));
}

int main(void) {
    start_threaded(2);
    OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
    attributes();
    statuses();
    datatypes();
    files();
    converted_views();
    sentinels();
    extensions();
    errors();
    return finish();
}

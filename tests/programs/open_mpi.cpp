// Open MPI 4's C++ bindings. It is built with Open MPI's header, and runs on two ranks.
#include <mpi.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#define CHECK(holds) ((holds) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #holds), exit(1)))

static int calls;

static void subtract(const void *in, void *inout, int len, const MPI::Datatype &type) {
    CHECK(len == 1 && type == MPI::INT && type.Get_size() == sizeof(int));
    *(int *)inout = *(const int *)in - *(int *)inout;
}

static void reduction(const MPI::Comm &comm) {
    int own = 10 - 3 * comm.Get_rank(), result;
    MPI::Op op;
    op.Init(subtract, false);
    comm.Allreduce(&own, &result, 1, MPI::INT, op);
    CHECK(result == 3 && !op.Is_commutative());
    op.Free();
    comm.Allreduce(MPI::IN_PLACE, &own, 1, MPI::INT, MPI::SUM);
    CHECK(own == 17 && op == MPI::OP_NULL);
}

static int copy_attribute(const MPI::Comm &comm, int, void *state, void *, void *out, bool &flag) {
    *(void **)out = state;
    flag = comm.Get_size() == 2;
    return MPI::SUCCESS;
}

static int delete_attribute(MPI::Comm &comm, int, void *, void *) {
    calls += dynamic_cast<MPI::Intracomm *>(&comm) != NULL;
    return MPI::SUCCESS;
}

static void attributes() {
    int key = MPI::Comm::Create_keyval(copy_attribute, delete_attribute, &calls), *value;
    MPI::COMM_WORLD.Set_attr(key, NULL);
    MPI::Intracomm copy = MPI::COMM_WORLD.Dup();
    CHECK(copy.Get_attr(key, &value) && value == &calls);
    calls = 0;
    copy.Free();
    CHECK(calls == 1 && copy == MPI::COMM_NULL);
}

static void handle_error(MPI::Comm &comm, int *code, ...) { calls = comm == MPI::COMM_WORLD ? *code : -1; }

static void errors() {
    MPI::Errhandler handler = MPI::Comm::Create_errhandler(handle_error);
    MPI::COMM_WORLD.Set_errhandler(handler);
    MPI::COMM_WORLD.Send(NULL, 0, MPI::INT, 5, 0);
    CHECK(calls == MPI::ERR_RANK);
    handler.Free();

    MPI::COMM_WORLD.Set_errhandler(MPI::ERRORS_THROW_EXCEPTIONS);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI::ERRORS_THROW_EXCEPTIONS);
    try {
        MPI::COMM_WORLD.Send(NULL, 0, MPI::INT, 0, -7);
        CHECK(false);
    } catch (MPI::Exception &error) {
        CHECK(error.Get_error_class() == MPI::ERR_TAG && strstr(error.Get_error_string(), "MPI_ERR_TAG"));
    }
    try {
        MPI::File::Open(MPI::COMM_SELF, "missing/file", MPI::MODE_RDONLY, MPI::INFO_NULL);
        CHECK(false);
    } catch (MPI::Exception error) {
        CHECK(error.Get_error_class() == MPI_ERR_NO_SUCH_FILE);
    }
}

static int query(void *, MPI::Status &status) { return status.Set_tag(9), MPI::SUCCESS; }
static int release(void *state) { return *(int *)state = 42, MPI::SUCCESS; }
static int cancel(void *, bool) { return MPI::SUCCESS; }

static void objects() {
    MPI::Datatype pair = MPI::DOUBLE.Create_contiguous(2);
    pair.Free();
    MPI::Win window = MPI::Win::Create(&calls, sizeof calls, 1, MPI::INFO_NULL, MPI::COMM_WORLD);
    window.Free();
    CHECK(pair == MPI::DATATYPE_NULL && (MPI_Win)window == MPI_WIN_NULL);

    MPI::Grequest request;
    MPI::Status status;
    request = request.Start(query, release, cancel, &calls);
    request.Complete();
    request.Wait(status);
    CHECK(status.Get_tag() == 9 && calls == 42);
}

int main() {
    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI::Init();
    MPI_Get_library_version(library, &calls);
    CHECK(!strncmp(library, "Tutti", 5));
    reduction(MPI::COMM_WORLD);
    attributes();
    objects();
    errors();
    MPI::Finalize();
    puts("ok");
}

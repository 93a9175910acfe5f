// Parts of a shared window follow each other, or with alloc_shared_noncontig are aligned as asked, and plain loads
// see the other ranks' stores. The window reports its hints, name and predefined attributes.
// area: rma
// ranks: 3
#include <stdint.h>
#include "windows.h"

static void check_description(MPI_Win win, const char *gaps, void *base) {
    char text[MPI_MAX_OBJECT_NAME];
    int len = sizeof text, found, *flavor;
    void *told;
    MPI_Info used;
    OK(MPI_Win_get_info(win, &used));
    OK(MPI_Info_get_string(used, "alloc_shared_noncontig", &len, text, &found));
    CHECK(found && strcmp(text, gaps) == 0);
    OK(MPI_Info_free(&used));
    OK(MPI_Win_set_name(win, "grid"));
    OK(MPI_Win_get_name(win, text, &len));
    CHECK(len == 4 && strcmp(text, "grid") == 0);
    OK(MPI_Win_get_attr(win, MPI_WIN_BASE, &told, &found));
    CHECK(found && told == base);
    OK(MPI_Win_get_attr(win, MPI_WIN_CREATE_FLAVOR, &flavor, &found));
    CHECK(found && *flavor == MPI_WIN_FLAVOR_SHARED);
}

int main(void) {
    start(3);
    for (int gaps = 0; gaps < 2; gaps++) {
        MPI_Info hints;
        MPI_Win win;
        MPI_Aint bytes;
        int *mine, *first, *parts[3], unit;
        OK(MPI_Info_create(&hints));
        OK(MPI_Info_set(hints, "alloc_shared_noncontig", gaps ? "TRUE" : "false"));
        OK(MPI_Info_set(hints, "mpi_minimum_memory_alignment", "1048576"));
        OK(MPI_Win_allocate_shared(rank * sizeof(int), sizeof(int), hints, WORLD, &mine, &win));
        OK(MPI_Info_free(&hints));
        check_description(win, gaps ? "true" : "false", mine);
        if (rank == 1 || gaps) CHECK((uintptr_t)mine % 1048576 == 0);
        for (int i = 0; i < rank; i++) mine[i] = 10 * rank + i;
        OK(MPI_Win_fence(0, win));
        for (int other = 0; other < size; other++) {
            OK(MPI_Win_shared_query(win, other, &bytes, &unit, &parts[other]));
            CHECK(bytes == other * (MPI_Aint)sizeof(int) && unit == sizeof(int));
        }
        OK(MPI_Win_shared_query(win, MPI_PROC_NULL, &bytes, &unit, &first));
        CHECK(parts[0] == NULL && first == parts[1] && (parts[2] == parts[1] + 1) == !gaps);
        CHECK(parts[1][0] == 10 && parts[2][0] == 20 && parts[2][1] == 21);
        OK(MPI_Win_free(&win));
    }
    return finish();
}

// Helpers for the cases about files.
#pragma once
#include <mpi.h>
#include "check.h"

#define FAILS(call, class) CHECK(class_of(call) == (class))
#define SCRATCH (MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE)

static inline MPI_File open_file(const char *name, int mode) {
    MPI_File file;
    OK(MPI_File_open(WORLD, name, mode, MPI_INFO_NULL, &file));
    return file;
}

static inline void hint(MPI_File file, const char *key, const char *value) {
    MPI_Info info;
    OK(MPI_Info_create(&info));
    OK(MPI_Info_set(info, key, value));
    OK(MPI_File_set_info(file, info));
    OK(MPI_Info_free(&info));
}

// Takes over a derived filetype.
static inline void set_view(MPI_File file, MPI_Offset start, MPI_Datatype etype, MPI_Datatype filetype, const char *datarep) {
    OK(MPI_Type_commit(&filetype));
    OK(MPI_File_set_view(file, start, etype, filetype, datarep, MPI_INFO_NULL));
    if (filetype != etype) OK(MPI_Type_free(&filetype));
}

static inline void view_bytes(MPI_File file) { set_view(file, 0, MPI_BYTE, MPI_BYTE, "native"); }

static inline MPI_Datatype spaced(MPI_Datatype type, MPI_Aint extent) {
    MPI_Datatype resized;
    OK(MPI_Type_create_resized(type, 0, extent, &resized));
    OK(MPI_Type_commit(&resized));
    return resized;
}

static inline int count_of(MPI_Status status, MPI_Datatype type) {
    int count;
    OK(MPI_Get_elements(&status, type, &count));
    return count;
}

static inline MPI_Offset size_of(MPI_File file) {
    MPI_Offset bytes;
    OK(MPI_File_get_size(file, &bytes));
    return bytes;
}

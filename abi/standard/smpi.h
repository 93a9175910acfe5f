/* What programs written for SimGrid's SMPI use beside MPI. smpicc makes mpi.h include it. */
#ifndef SMPI_H
#define SMPI_H

#include "../mpi.h"

/* Such programs get these through SMPI's mpi.h, and may count on it. */
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Whether this process is a rank of a simulated job. */
int tutti_is_simulated(void);

/* Let simulated time pass as if for computation. Outside a simulation they do nothing. */
void smpi_execute_flops(double flops);
void smpi_execute_flops_benched(double flops);
/* The seconds are those of this machine, whose speed is smpi/host-speed. */
void smpi_execute(double seconds);
void smpi_execute_benched(double seconds);

/* In a simulation, all such buffers of all ranks lie on the same few pages, so they hold garbage.
   Outside one, this is malloc. */
void *smpi_shared_malloc(size_t size, const char *file, int line);
/* Folds only `count` ranges, each given as the offset of its start and that of its end. */
void *smpi_shared_malloc_partial(size_t size, const size_t *offsets, int count);
void smpi_shared_free(void *buffer);

#ifdef __cplusplus
}
#endif

#define SMPI_SHARED_MALLOC(size) smpi_shared_malloc((size), __FILE__, __LINE__)
#define SMPI_PARTIAL_SHARED_MALLOC(size, offsets, count) smpi_shared_malloc_partial((size), (offsets), (count))
#define SMPI_SHARED_FREE(buffer) smpi_shared_free(buffer)

/* A simulation charges this much in place of the statement that follows. */
#define SMPI_SAMPLE_FLOPS(flops) if (smpi_execute_flops(flops), tutti_is_simulated()) {} else
#define SMPI_SAMPLE_DELAY(seconds) if (smpi_execute(seconds), tutti_is_simulated()) {} else

/* Loops are not sampled: every iteration runs, and is measured. */
#define SMPI_SAMPLE_LOCAL(start, condition, step, samples, tolerance) for (start; condition; step)
#define SMPI_SAMPLE_GLOBAL(start, condition, step, samples, tolerance) for (start; condition; step)
#define SMPI_SAMPLE_LOCAL_TAG(start, condition, step, samples, tolerance, tag) for (start; condition; step)
#define SMPI_SAMPLE_GLOBAL_TAG(start, condition, step, samples, tolerance, tag) for (start; condition; step)

#endif

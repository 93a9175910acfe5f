/* Preloaded into IMB, which prints microseconds with two decimals. This makes them nanoseconds. */
double PMPI_Wtime(void);

double MPI_Wtime(void) { return 1000 * PMPI_Wtime(); }

// A few functions with MPI's names, for what a real MPI cannot be made to show.
#pragma once

#include <stdint.h>

#define WEAK __attribute__((weak))

int MPI_Barrier(int handle);
int PMPI_Barrier(int handle);
// Calls back, as MPI calls an error handler.
WEAK int MPI_Probe(void (*handler)(void));
// It prints its arguments.
WEAK int MPI_Sendrecv(int64_t a, int b, int64_t c, int d, int e, int64_t f, int g, int64_t h, int i, int j,
                      int64_t k, int64_t l);
// As MPICH's, it goes through the C entry.
WEAK void mpi_barrier_(const int *handle, int *result);
// As Open MPI's, it does not. It prints its arguments.
WEAK void mpi_sendrecv_f08_(char *a, char *b, char *c, char *d, char *e, char *f, char *g, char *h, char *i,
                            char *j, char *k, char *l, int *result);
// Neither MPI has it.
WEAK int MPI_Send_c(void);

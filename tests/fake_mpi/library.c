#include "fake_mpi.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

int PMPI_Barrier(int handle) {
    errno += 1;
    return -handle;
}

int MPI_Barrier(int handle) __attribute__((weak, alias("PMPI_Barrier")));

int MPI_Probe(void (*handler)(void)) {
    handler();
    return 0;
}

int MPI_Sendrecv(int64_t a, int b, int64_t c, int d, int e, int64_t f, int g, int64_t h, int i, int j,
                 int64_t k, int64_t l) {
    printf("%" PRIx64 " %d %" PRIx64 " %d %d %" PRIx64 " %d %" PRIx64 " %d %d %" PRIx64 " %" PRIx64 "\n", a,
           b, c, d, e, f, g, h, i, j, k, l);
    return 0;
}

void mpi_barrier_(const int *handle, int *result) {
    *result = MPI_Barrier(*handle);
}

void mpi_sendrecv_f08_(char *a, char *b, char *c, char *d, char *e, char *f, char *g, char *h, char *i,
                       char *j, char *k, char *l, int *result) {
    *result = printf("%s%s%s%s%s%s%s%s%s%s%s%s\n", a, b, c, d, e, f, g, h, i, j, k, l);
}

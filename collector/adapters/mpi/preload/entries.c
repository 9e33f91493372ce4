// The functions that take the place of MPI's. calls.cmake lists them.
// Each call is here in each spelling: C, mpif.h and `use mpi`, and `use mpi_f08`. Its arguments go as machine
// words to the PMPI entry of the same spelling, so no MPI's headers are needed, and Fortran's MPI_IN_PLACE
// stays Fortran's. libcuflame.so is opened at the first call, so mpirun and shells record nothing.
#include "collector/adapters/mpi/preload/forward.h"

// There is no table, so the loader has nothing to relocate in the many processes that never call one.
#define ENTRY(symbol, name)                                                  \
    __attribute__((visibility("default"))) mpi_function symbol;              \
    word symbol(PARAMETERS) {                                                \
        static struct routes routes;                                         \
        return forward(#symbol, #name, &routes, __builtin_return_address(0), \
                       (word[]){a, b, c, d, e, f, g, h, i, j, k, l, m});     \
    }

#include "entries.inc"

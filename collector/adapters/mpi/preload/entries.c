// The functions that take the place of MPI's. calls.cmake lists them.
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

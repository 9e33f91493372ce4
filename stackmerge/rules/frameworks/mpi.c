// Open MPI and MPICH, and their transports.
#include "stackmerge/rules/framework.h"

const struct framework mpi_framework = {.rules = {
    [NATIVE_LIBRARY_FILES] = PATTERNS("*/libmpi.so*", "*/libmpi_mpifh*", "*/libmpi_usempi*", "*/libmpifort*",
        "*/libmpicxx*", "*/libopen-pal*", "*/openmpi/mca_*", "*/libuc[cpst].so*", "*/ucx/libuc*",
        "*/libfabric*"),
}};

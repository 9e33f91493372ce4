// Another profiler's wrapper.
#include "fake_mpi.h"

#include <stdio.h>

int MPI_Barrier(int handle) {
    puts("the other tool");
    return PMPI_Barrier(handle);
}

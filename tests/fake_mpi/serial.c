// Like the stubs that solvers bring for running without MPI: no PMPI entries.
#include "fake_mpi.h"

int MPI_Barrier(int handle) {
    return 1000 + handle;
}

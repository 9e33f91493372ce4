// Times spells of MPI_Allreduce and of PMPI_Allreduce in turn, which goes past cuflame. Prints nanoseconds a
// call, a line for each pair of spells.
// usage: mpi_calls ROUNDS CALLS_A_SPELL DEPTH
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static double time_spell(__typeof__(MPI_Allreduce) *reduce, int calls, int depth) {
    if (depth) {
        volatile double ns = time_spell(reduce, calls, depth - 1);
        return ns;
    }
    int value = 0;
    double began = MPI_Wtime();
    for (int i = 0; i < calls; i++)
        reduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return (MPI_Wtime() - began) / calls * 1e9;
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int round = 0; round < atoi(argv[1]); round++) {
        double timed = time_spell(MPI_Allreduce, atoi(argv[2]), atoi(argv[3]));
        double plain = time_spell(PMPI_Allreduce, atoi(argv[2]), atoi(argv[3]));
        if (rank == 0)
            printf("%f %f\n", timed, plain);
    }
    return MPI_Finalize();
}

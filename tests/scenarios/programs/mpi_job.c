// Two ranks. Rank 1 is late for each call in a function named wait_*. Rank 0 prints the results, and on
// stderr how long it spent in those functions. usage: mpi_job SCRATCH_FILE
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))

enum { LATE_US = 200000 };

static int rank;
static int values[2];

FRAME static void wait_for_sum(void) {
    values[0] = rank + 1;
    MPI_Allreduce(MPI_IN_PLACE, values, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

FRAME static void wait_for_neighbour(void) {
    int own = 10 + rank;
    MPI_Sendrecv(&own, 1, MPI_INT, 1 - rank, 5, values, 1, MPI_INT, 1 - rank, 5, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
}

static void show(const char *what) {
    if (rank == 0)
        printf("%s %d %d\n", what, values[0], values[1]);
}

static void plant(const char *name, void (*function)(void)) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1)
        usleep(LATE_US);
    double began = MPI_Wtime();
    function();
    if (rank == 0)
        fprintf(stderr, "%s took %f\n", name, MPI_Wtime() - began);
    show(name);
}

static void use_each_family(const char *path) {
    int own = 20 + rank;
    MPI_Request requests[2];
    MPI_Irecv(values, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(&own, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    show("waitall");

    values[rank] = 30 + rank;
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_INT, values, (int[]){1, 1}, (int[]){0, 1}, MPI_INT, MPI_COMM_WORLD);
    show("allgatherv");

    MPI_Comm line;
    MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){2}, (int[]){0}, 0, &line);
    MPI_Neighbor_allgather(&own, 1, MPI_INT, values, 1, MPI_INT, line);
    show("neighbours");

    MPI_Win window;
    int *shared;
    MPI_Win_allocate(sizeof own, sizeof own, MPI_INFO_NULL, MPI_COMM_WORLD, &shared, &window);
    *shared = 40 + rank;
    MPI_Win_fence(0, window);
    MPI_Get(values, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
    show("window");

    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, rank * (MPI_Offset)sizeof own, &own, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_read_at_all(file, 0, values, 2, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    show("file");

    MPI_Comm_set_errhandler(line, MPI_ERRORS_RETURN);
    MPI_Error_class(MPI_Send(&own, 1, MPI_INT, 99, 0, line), values);
    values[0] = values[0] == MPI_ERR_RANK;
    show("refused");
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    plant("wait_for_sum", wait_for_sum);
    plant("wait_for_neighbour", wait_for_neighbour);
    use_each_family(argv[1]);
    MPI_Finalize();
    return 0;
}

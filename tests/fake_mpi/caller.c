// The scenarios that mpi_host runs.
#include "fake_mpi.h"

#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>

enum { THREADS = 4, CALLS_A_THREAD = 5000 };

void barrier(void), arguments(void), probe(void), escape(void), threads(void);

static jmp_buf way_out;

void barrier(void) {
    errno = 40;
    int result = MPI_Barrier(7);
    printf("result %d, errno %d\n", result, errno);
}

void arguments(void) {
    const int64_t high = INT64_C(1) << 62;
    int result = 0;
    barrier();
    MPI_Sendrecv(high + 1, -2, high + 3, -4, 5, high + 6, -7, high + 8, 9, -10, high + 11, high + 12);
    mpi_barrier_(&(int){3}, &result);
    printf("%d\n", result);
    mpi_sendrecv_f08_("a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l", &result);
    printf("%d\n", result);
}

void probe(void) {
    printf("MPI_Probe %d, MPI_Send_c %d\n", MPI_Probe != NULL, MPI_Send_c != NULL);
}

static void jump_out(void) {
    longjmp(way_out, 1); // NOLINT(cert-err52-cpp)
}

void escape(void) {
    if (!setjmp(way_out)) // NOLINT(cert-err52-cpp)
        MPI_Probe(jump_out);
    MPI_Barrier(0);
    barrier();
}

static void *call_often(void *unused) {
    for (int i = 0; i < CALLS_A_THREAD; i++)
        MPI_Barrier(i);
    return unused;
}

void threads(void) {
    pthread_t all[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&all[i], NULL, call_often, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(all[i], NULL);
}

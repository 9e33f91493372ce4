// workloads/storm.cu as a subject. A step is a launch by each thread. Several threads have a stream each.
// usage: storm THREADS SOCKET
#define main main_of_workload
#include "../workloads/storm.cu"
#undef main

#include "serve.h"

#include <atomic>
#include <pthread.h>

enum { DEPTH = 40, BATCH = 200 };

static int threads;
static pthread_barrier_t turn;
static double shared_deadline;
static std::atomic<long> launches;

static void launch_until(double deadline) {
    long count = 0;
    for (; !count || seconds_now() < deadline; count += BATCH)
        descend(DEPTH, BATCH);
    require(cudaStreamSynchronize(0) == cudaSuccess, "a launch");
    launches += count;
}

static void *take_turns(void *) {
    pthread_setname_np(pthread_self(), "launcher");
    for (;;) {
        pthread_barrier_wait(&turn);
        launch_until(shared_deadline);
        pthread_barrier_wait(&turn);
    }
}

static void begin() {
    descend(DEPTH, 1);
    require(cudaDeviceSynchronize() == cudaSuccess, "the first launch");
    pthread_barrier_init(&turn, NULL, threads);
    pthread_t thread;
    for (int i = 1; i < threads; i++)
        require(pthread_create(&thread, NULL, take_turns, NULL) == 0, "pthread_create");
}

static long run(double deadline) {
    launches = 0;
    shared_deadline = deadline;
    pthread_barrier_wait(&turn);
    launch_until(deadline);
    pthread_barrier_wait(&turn);
    return launches / threads;
}

int main(int argc, char **argv) {
    require(argc == 3, "reading the arguments");
    threads = atoi(argv[1]);
    return serve(argv[2], begin, run);
}

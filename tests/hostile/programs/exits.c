// Processes that fork, or end, while their other threads launch.
#include "stage.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DAEMONS = 4, STATUS = 7 };

static atomic_int daemons_running;
static atomic_bool stopping;

FRAME static void beforehand(void) {
    stage_launch(100);
    CHECK(cuCtxSynchronize());
}

// Calls fail once the driver has shut down. Returns how many kernels it launched.
FRAME static void *keep_launching(void *unused) {
    (void)unused;
    CUstream stream;
    stage_attach();
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    uintptr_t count = 0;
    while (!stopping && stage_try_launch(1000, stream) == CUDA_SUCCESS) {
        daemons_running += ++count == 100;
        if (count % 20 == 0 && (cuStreamSynchronize(stream) != CUDA_SUCCESS || usleep(200) != 0))
            break;
    }
    return (void *)count;
}

static void start_daemons(pthread_t threads[DAEMONS]) {
    stage_start();
    beforehand();
    for (int i = 0; i < DAEMONS; i++)
        threads[i] = stage_thread(keep_launching, NULL, 0);
    while (daemons_running < DAEMONS)
        usleep(1000);
}

FRAME static void *exit_with_kernels_in_flight(void *unused) {
    (void)unused;
    CUstream stream;
    stage_attach();
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    for (int i = 0; i < 3; i++)
        CHECK(stage_try_launch(200000000, stream));
    puts("exiting");
    exit(STATUS);
}

static void exit_in_main(void) {
    start_daemons((pthread_t[DAEMONS]){0});
    exit_with_kernels_in_flight(NULL);
}

static void exit_in_thread(void) {
    start_daemons((pthread_t[DAEMONS]){0});
    pthread_join(stage_thread(exit_with_kernels_in_flight, NULL, 0), NULL);
}

static void exit_on_signal(int number) {
    (void)number;
    exit(STATUS); // NOLINT(bugprone-signal-handler,cert-sig30-c,cert-msc54-cpp): programs do
}

// The stand-in's CUPTI raises the signal in the middle of a launch, with its lock held. Without CUPTI it
// comes a little later.
static void exit_in_handler(void) {
    (void)signal(SIGTERM, exit_on_signal);
    stage_start();
    beforehand();
    puts("launching");
    stage_launch(100);
    (void)raise(SIGTERM);
}

static void *end_at_once(void *unused) {
    return unused;
}

// Each child ends in its own way. The last ends its only thread, which runs the destructors of its keys.
static void be_child(int number) {
    alarm(20);
    if (number % 3 == 0)
        _exit(STATUS);
    pthread_join(stage_thread(end_at_once, NULL, 0), NULL);
    if (number % 3 == 1)
        exit(STATUS);
    pthread_exit(NULL);
}

static void forks(void) {
    pthread_t threads[DAEMONS];
    start_daemons(threads);
    for (int i = 0; i < 30; i++) {
        pid_t child = fork();
        if (child == 0)
            be_child(i);
        int status;
        CHECK(waitpid(child, &status, 0) != child);
        printf("child %d: %#x\n", i, status);
        CHECK(WIFSIGNALED(status));
    }
    stopping = true;
    uintptr_t total = 0;
    for (int i = 0; i < DAEMONS; i++) {
        void *count;
        pthread_join(threads[i], &count);
        total += (uintptr_t)count;
    }
    CHECK(cuCtxSynchronize());
    (void)fprintf(stderr, "launched %zu\n", total);
}

const struct scene scenes[] = {{"exit-in-main", exit_in_main},
                               {"exit-in-thread", exit_in_thread},
                               {"exit-in-handler", exit_in_handler},
                               {"forks", forks},
                               {0}};

// Programs that take every descriptor for their own.
#include "stage.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { FIRST = 3, COUNT = 4 };

static void close_all_from(int first) {
    for (int descriptor = first; descriptor < 32; descriptor++)
        close(descriptor);
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

// How many of its new files have another number than the lowest, or are closed or written behind its back.
static int count_surprises(void) {
    int surprises = 0;
    close_all_from(FIRST);
    for (int i = 0; i < COUNT; i++)
        surprises += open("own", O_RDWR | O_CREAT, 0600) != FIRST + i;
    struct stat status;
    for (int i = 0; i < COUNT; i++)
        surprises += fstat(FIRST + i, &status) != 0 || status.st_size != 0;
    return surprises;
}

static void *shrink_heap(void *unused) {
    void *volatile blocks[20];
    for (int i = 0; i < 20; i++)
        blocks[i] = malloc(50000);
    for (int i = 0; i < 20; i++)
        free(blocks[i]);
    return unused;
}

// glibc opens a file once to load NVML, and once when the heap of any thread first shrinks.
static void have_glibc_open_its_files(void) {
    CHECK(!dlopen("libnvidia-ml.so.1", RTLD_NOW));
    pthread_join(stage_thread(shrink_heap, NULL, 0), NULL);
}

// Each launch gives the profiler something to save.
FRAME static void reopen(void) {
    have_glibc_open_its_files();
    stage_start();
    int surprises = 0;
    for (int launch = 0; launch < 100; launch++) {
        stage_launch(1);
        for (double end = seconds() + 0.01; seconds() < end;)
            surprises += count_surprises();
    }
    CHECK(cuCtxSynchronize());
    printf("%d surprises\n", surprises);
}

static void limit_files(rlim_t bytes) {
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_FSIZE, &limit));
    limit.rlim_cur = bytes;
    CHECK(setrlimit(RLIMIT_FSIZE, &limit));
}

// Its data file gets the number of stderr. Then the profiler's saves fail, which it would warn of.
static void reuse_stderr(void) {
    stage_start();
    close_all_from(STDERR_FILENO);
    CHECK(open("data", O_RDWR | O_CREAT | (stage_number() ? O_CLOEXEC : 0), 0600) != STDERR_FILENO);
    limit_files(300);
    stage_launch(1);
    usleep(300000);
    printf("its file has %ld bytes\n", (long)lseek(STDERR_FILENO, 0, SEEK_END));
}

// Any write to a file now raises SIGXFSZ.
static void no_files(void) {
    (void)signal(SIGXFSZ, SIG_DFL);
    limit_files(0);
    stage_start();
    stage_launch(1);
    CHECK(cuCtxSynchronize());
}

const struct scene scenes[] = {
    {"reopen", reopen}, {"reuse-stderr", reuse_stderr}, {"no-files", no_files}, {0}};

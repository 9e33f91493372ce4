// Launches that are hard to sample, in cycles that all do the same work. Prints, as JSON, how many cycles it
// made, and how often CUPTI's kernel records were switched on.
// usage: patterns PTX_FILE periodic|bursty|rare|graphs SECONDS | patterns PTX_FILE threads SWITCHES
#include <cupti.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define CHECK(call) check(call, #call)
#define FRAME __attribute__((noinline))
#define US 1000UL

enum { THREADS = 4, LAUNCH_NS = 4000, LIMIT_S = 200 };

static char ptx[4096];
static CUcontext context;
static CUfunction spin_kernel, wide_kernel;
static CUdeviceptr memory;
static atomic_long switches, cycles;
static CUptiResult (*enable)(CUpti_ActivityKind);

static CUptiResult count_and_enable(CUpti_ActivityKind kind) {
    switches += kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    return enable(kind);
}

// In place of the C library's, for the whole process.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
__attribute__((visibility("default"))) void *dlsym(void *library, const char *name) {
    void *(*find)(void *, const char *) = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");
    if (strcmp(name, "cuptiActivityEnable") != 0)
        return find(library, name);
    enable = find(library, name);
    return count_and_enable;
}

static void check(CUresult result, const char *call) {
    if (result != CUDA_SUCCESS) {
        (void)fprintf(stderr, "%s gave %d\n", call, result);
        exit(1);
    }
}

static int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

// The stand-in launches faster than any driver.
FRAME static void launch(CUfunction kernel, uint64_t ns, int count, CUstream stream) {
    for (int i = 0; i < count; i++) {
        int64_t next_ns = now_ns() + LAUNCH_NS;
        CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&ns}, NULL));
        while (now_ns() < next_ns)
            continue;
    }
}

// Only their stacks tell the launches of these three apart.
#define SITE(name, ns)                                   \
    FRAME static void name(int count, CUstream stream) { \
        launch(spin_kernel, ns, count, stream);          \
        __asm__ volatile("");                            \
    }
SITE(first, US)
SITE(second, 2 * US)
SITE(third, US / 2)

FRAME static void seldom(CUstream stream) {
    launch(wide_kernel, 20000 * US, 1, stream);
    __asm__ volatile("");
}

static CUgraphExec capture(uint64_t ns, int nodes, CUstream stream) {
    CUgraph graph;
    CUgraphExec ready;
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    launch(spin_kernel, ns, nodes, stream);
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuGraphInstantiateWithFlags(&ready, graph, 0));
    return ready;
}

#define REPLAY(name)                                                        \
    FRAME static void name(CUgraphExec graph, int count, CUstream stream) { \
        for (int i = 0; i < count; i++)                                     \
            check(cuGraphLaunch(graph, stream), #name);                     \
    }
REPLAY(replay_long)
REPLAY(replay_short)

static void periodic(CUstream stream) {
    first(160, stream);
    second(64, stream);
    third(32, stream);
}

static void bursty(CUstream stream) {
    unsigned seed = 1;
    for (int burst = 0; burst < 12; burst++) {
        int count = 200 + rand_r(&seed) % 6000;
        first(count, stream);
        (burst % 3 ? second : third)(count / 2, stream);
        usleep((useconds_t)(rand_r(&seed) % 50000));
    }
}

static void rare(CUstream stream) {
    first(50000, stream);
    seldom(stream);
}

static void graphs(CUstream stream) {
    static _Thread_local CUgraphExec long_graph;
    static _Thread_local CUgraphExec short_graph;
    long_graph = long_graph ? long_graph : capture(2 * US, 40, stream);
    short_graph = short_graph ? short_graph : capture(2 * US, 10, stream);
    replay_long(long_graph, 5, stream);
    replay_short(short_graph, 3, stream);
    first(40, stream);
    CHECK(cuMemsetD8Async(memory, 0, 4096, stream));
}

static void (*cycle)(CUstream);
static int64_t deadline_ns;
static long wanted_switches;

static void *repeat(void *unused) {
    CUstream stream;
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    for (; now_ns() < deadline_ns && (!wanted_switches || switches < wanted_switches); cycles++) {
        cycle(stream);
        CHECK(cuStreamSynchronize(stream));
    }
    return unused;
}

static CUfunction load(const char name[4]) {
    CUmodule module;
    CUfunction kernel;
    memcpy(strstr(ptx, ".entry ") + strlen(".entry "), name, 4);
    CHECK(cuModuleLoadData(&module, ptx));
    CHECK(cuModuleGetFunction(&kernel, module, name));
    return kernel;
}

int main(int argc, char **argv) {
    FILE *file = argc == 4 ? fopen(argv[1], "re") : NULL;
    size_t length = file ? fread(ptx, 1, sizeof ptx - 1, file) : 0;
    if (!file || fclose(file) != 0 || !length)
        return 2;
    const char *name = argv[2];
    double number = strtod(argv[3], NULL);
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuMemAlloc(&memory, 4096));
    spin_kernel = load("spin");
    wide_kernel = load("wide");
    cycle = strcmp(name, "periodic") == 0 ? periodic
            : strcmp(name, "bursty") == 0 ? bursty
            : strcmp(name, "rare") == 0   ? rare
                                          : graphs;
    wanted_switches = strcmp(name, "threads") == 0 ? (long)number : 0;
    deadline_ns = now_ns() + (int64_t)((wanted_switches ? (double)LIMIT_S : number) * 1e9);
    pthread_t threads[THREADS];
    int count = wanted_switches ? THREADS : 1;
    for (int i = 1; i < count; i++)
        pthread_create(&threads[i], NULL, repeat, NULL);
    repeat(NULL);
    for (int i = 1; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("{\"cycles\": %ld, \"switches\": %ld}\n", cycles, switches);
    return 0;
}

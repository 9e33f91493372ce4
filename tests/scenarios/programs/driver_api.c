// Scenarios in C, through the driver API.
// usage: driver_api PTX_FILE every-call | ratio THREADS | storm LAUNCHES | two-devices
#include <cuda.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define CHECK(call) check(call, #call)
#define FRAME __attribute__((noinline))

enum { MILLISECOND = 1000000, MIB = 1 << 20, MAX_THREADS = 64, STORM_DEPTH = 40 };

__typeof__(cuLaunchKernel) cuLaunchKernel_ptsz;

static char ptx[4096];
static CUcontext context;
static CUfunction spin_kernel;

static void check(CUresult result, const char *call) {
    if (result != CUDA_SUCCESS) {
        (void)fprintf(stderr, "%s gave %d\n", call, result);
        exit(1);
    }
}

static void use_device(int ordinal) {
    CUdevice device;
    CUmodule module;
    CHECK(cuDeviceGet(&device, ordinal));
    CHECK(cuDevicePrimaryCtxRetain(&context, device));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuModuleLoadData(&module, ptx));
    CHECK(cuModuleGetFunction(&spin_kernel, module, "spin"));
}

FRAME static void spin(uint64_t ns, CUstream stream) {
    CHECK(cuLaunchKernel(spin_kernel, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&ns}, NULL));
}

FRAME static void launch_each_way(CUstream stream) {
    uint64_t ns = MILLISECOND;
    void *arguments[] = {&ns};
    CUlaunchConfig config = {1, 1, 1, 1, 1, 1, 0, stream, NULL, 0};
    CHECK(cuLaunchKernel(spin_kernel, 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL));
    CHECK(cuLaunchKernel_ptsz(spin_kernel, 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL));
    CHECK(cuLaunchKernelEx(&config, spin_kernel, arguments, NULL));
    CHECK(cuLaunchCooperativeKernel(spin_kernel, 1, 1, 1, 1, 1, 1, 0, stream, arguments));
}

FRAME static void copy_each_way(CUdeviceptr memory, CUstream stream) {
    static char pageable[3 * MIB];
    void *pinned;
    CHECK(cuMemAllocHost(&pinned, sizeof pageable + MIB));
    CHECK(cuMemcpyHtoDAsync(memory, pageable, MIB, stream));
    CHECK(cuMemcpyHtoDAsync(memory, pinned, 2UL * MIB, stream));
    CHECK(cuMemcpyDtoH(pageable, memory, 3UL * MIB));
    CHECK(cuMemcpyDtoH(pinned, memory, 4UL * MIB));
    CHECK(cuMemcpyDtoDAsync(memory + 8UL * MIB, memory, 5UL * MIB, stream));
    CHECK(cuMemsetD8Async(memory, 0, 6UL * MIB, stream));
}

FRAME static void replay_graph(CUstream stream) {
    CUgraph graph;
    CUgraphExec ready;
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (int i = 0; i < 100; i++)
        spin(MILLISECOND / 100, stream);
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuGraphInstantiateWithFlags(&ready, graph, 0));
    for (int i = 0; i < 50; i++)
        CHECK(cuGraphLaunch(ready, stream));
}

FRAME static void every_call(void) {
    CUstream stream;
    CUdeviceptr memory;
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CHECK(cuMemAlloc(&memory, 16UL * MIB));
    launch_each_way(stream);
    copy_each_way(memory, stream);
    replay_graph(stream);
    CHECK(cuStreamSynchronize(stream));
}

FRAME static void heavy(CUstream stream) {
    for (int i = 0; i < 10; i++)
        spin(3UL * MILLISECOND, stream);
    CHECK(cuStreamSynchronize(stream));
}

FRAME static void light(CUstream stream) {
    for (int i = 0; i < 10; i++)
        spin(MILLISECOND, stream);
    CHECK(cuStreamSynchronize(stream));
}

static void *heavy_then_light(void *barrier) {
    CUstream stream;
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    pthread_barrier_wait(barrier);
    heavy(stream);
    light(stream);
    return NULL;
}

static void ratio(long count) {
    pthread_t threads[MAX_THREADS];
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, (unsigned)count);
    for (long i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, heavy_then_light, &barrier);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

// NOLINTNEXTLINE(misc-no-recursion)
FRAME static void descend(int depth, long launches) {
    if (depth)
        descend(depth - 1, launches);
    for (long i = 0; !depth && i < launches; i++)
        spin(100, NULL);
    __asm__ volatile("");
}

// As tests/bench/workloads/storm.cu, which needs nvcc and a GPU.
static void storm(long launches) {
    struct timespec start;
    struct timespec end;
    descend(STORM_DEPTH, 1000);
    clock_gettime(CLOCK_MONOTONIC, &start);
    descend(STORM_DEPTH, launches);
    CHECK(cuCtxSynchronize());
    clock_gettime(CLOCK_MONOTONIC, &end);
    double us = (double)(end.tv_sec - start.tv_sec) * 1e6 + (double)(end.tv_nsec - start.tv_nsec) / 1e3;
    printf("storm %.3f us/launch\n", us / (double)launches);
}

FRAME static void two_devices(void) {
    CUdeviceptr memory[2];
    CUcontext contexts[2];
    for (int i = 0; i < 2; i++) {
        use_device(i);
        contexts[i] = context;
        CHECK(cuMemAlloc(&memory[i], MIB));
        spin((uint64_t)(i + 1) * 20 * MILLISECOND, NULL);
        CHECK(cuCtxSynchronize());
    }
    CHECK(cuCtxEnablePeerAccess(contexts[0], 0));
    CHECK(cuMemcpyPeer(memory[0], contexts[0], memory[1], contexts[1], MIB));
    CHECK(cuCtxSynchronize());
}

int main(int argc, char **argv) {
    FILE *file = argc > 2 ? fopen(argv[1], "re") : NULL;
    size_t length = file ? fread(ptx, 1, sizeof ptx - 1, file) : 0;
    if (!file || fclose(file) != 0 || !length)
        return 2;
    long number = argc > 3 ? strtol(argv[3], NULL, 10) : 1;
    CHECK(cuInit(0));
    use_device(0);
    if (strcmp(argv[2], "every-call") == 0)
        every_call();
    else if (strcmp(argv[2], "ratio") == 0 && number <= MAX_THREADS)
        ratio(number);
    else if (strcmp(argv[2], "storm") == 0)
        storm(number);
    else if (strcmp(argv[2], "two-devices") == 0)
        two_devices();
    else
        return 2;
    CHECK(cuCtxSynchronize());
    return 0;
}

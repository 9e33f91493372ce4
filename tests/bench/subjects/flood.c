// The subject for the stand-in. A step is a launch, from one of 32 stacks, some 50 frames deep, of one of 64
// kernels with names as long as PyTorch's. With NODES, a launch replays a graph of so many, and each is a
// step. usage: flood STEPS_A_SECOND NODES SOCKET      0 steps a second means as many as it can
#include "serve.h"

#include <cuda.h>
#include <stdint.h>

enum { KERNELS = 64, STACKS = 32, LEAST_DEPTH = 32, NAME_BYTES = 200, BATCH = 8 };

static CUfunction kernels[KERNELS];
static CUgraphExec graph;
static CUstream stream;
static double rate;
static long nodes, steps;

static void launch_kernel(void) {
    uint64_t ns = 20;
    cuLaunchKernel(kernels[steps++ % KERNELS], 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&ns}, NULL);
}

// NOLINTNEXTLINE(misc-no-recursion)
__attribute__((noinline)) static void descend(long depth) {
    if (depth)
        descend(depth - 1);
    else if (graph)
        steps += cuGraphLaunch(graph, stream) == CUDA_SUCCESS ? nodes : 0;
    else
        for (int i = 0; i < BATCH; i++)
            launch_kernel();
    __asm__ volatile("");
}

static void begin(void) {
    CUcontext context = NULL;
    require(cuInit(0) == CUDA_SUCCESS && cuDevicePrimaryCtxRetain(&context, 0) == CUDA_SUCCESS, "cuInit");
    cuCtxSetCurrent(context);
    cuStreamCreate(&stream, 0);
    for (int i = 0; i < KERNELS; i++) {
        char name[NAME_BYTES];
        (void)snprintf(name, sizeof name, "kernel_%0*d", NAME_BYTES - 10, i);
        cuModuleGetFunction(&kernels[i], NULL, name);
    }
    if (!nodes)
        return;
    CUgraph captured;
    cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    while (steps < nodes)
        launch_kernel();
    cuStreamEndCapture(stream, &captured);
    cuGraphInstantiateWithFlags(&graph, captured, 0);
}

static long run(double deadline) {
    double start = seconds_now();
    steps = 0;
    for (double now; (now = seconds_now()) < deadline || !steps;)
        if (rate > 0 && (double)steps > (now - start) * rate)
            usleep(200);
        else
            for (long stack = 0; stack < STACKS; stack++)
                descend(LEAST_DEPTH + stack);
    cuCtxSynchronize();
    return steps;
}

int main(int argc, char **argv) {
    require(argc == 4, "reading the arguments");
    rate = strtod(argv[1], NULL);
    nodes = strtol(argv[2], NULL, 10);
    return serve(argv[3], begin, run);
}

// Kernels, copies, memsets, a graph and Thrust, through the runtime API. With an argument it resets the
// device half way.
#include <cstdio>
#include <cstdlib>
#include <thrust/device_vector.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>
#include <vector>

template <int MICROSECONDS> __global__ void spin() {
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < MICROSECONDS * 1000ULL);
}

__constant__ float coefficients[256];

static void check(cudaError_t result) {
    if (result != cudaSuccess) {
        fprintf(stderr, "%s\n", cudaGetErrorString(result));
        exit(1);
    }
}

__attribute__((noinline)) void launch_kernels(cudaStream_t stream) {
    for (int i = 0; i < 100; i++)
        spin<1000><<<1, 1, 0, stream>>>();
    check(cudaGetLastError());
}

__attribute__((noinline)) void move_data(cudaStream_t stream) {
    std::vector<char> host(1 << 20);
    char *device;
    check(cudaMalloc(&device, 2 * host.size()));
    check(cudaMemcpy(device, host.data(), host.size(), cudaMemcpyDefault));
    check(cudaMemcpy2D(host.data(), 1024, device, 2048, 512, 256, cudaMemcpyDeviceToHost));
    check(cudaMemcpyToSymbol(coefficients, host.data(), sizeof coefficients));
    check(cudaMemsetAsync(device, 0, host.size(), stream));
    check(cudaMemset2D(device, 2048, 1, 512, 256));
    check(cudaFree(device));
}

__attribute__((noinline)) void replay_graph(cudaStream_t stream) {
    char *device, *pinned;
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    check(cudaMalloc(&device, 1 << 20));
    check(cudaMallocHost(&pinned, 1 << 20));
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    check(cudaMemsetAsync(device, 0, 1 << 20, stream));
    spin<500><<<1, 1, 0, stream>>>();
    check(cudaMemcpyAsync(pinned, device, 1 << 20, cudaMemcpyDeviceToHost, stream));
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiateWithFlags(&ready, graph, 0));
    for (int i = 0; i < 40; i++)
        check(cudaGraphLaunch(ready, stream));
}

__attribute__((noinline)) void sort_numbers() {
    thrust::device_vector<int> numbers(1 << 20);
    thrust::sequence(numbers.rbegin(), numbers.rend());
    thrust::sort(numbers.begin(), numbers.end());
}

int main(int argc, char **) {
    launch_kernels(nullptr);
    check(cudaDeviceSynchronize());
    if (argc > 1)
        check(cudaDeviceReset());
    cudaStream_t stream;
    check(cudaStreamCreate(&stream));
    move_data(stream);
    replay_graph(stream);
    sort_numbers();
    check(cudaDeviceSynchronize());
}

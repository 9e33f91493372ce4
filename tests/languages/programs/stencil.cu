// Launches in the ways that CUDA C++ does. Its argument is the number of steps.
#include <cub/cub.cuh>
#include <thrust/device_vector.h>
#include <thrust/transform.h>

#include <cstdlib>
#include <unistd.h>

constexpr int SIZE = 1 << 22;

__global__ void smooth(const float *from, float *to) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    to[i] = (from[i] + from[(i + 1) % SIZE]) / 2;
}

template <typename Number> __global__ void fill(Number *cells, Number value) {
    cells[threadIdx.x] = value;
}

namespace grid {
static inline void clear_halo(float *cells) {
    fill<<<1, 32>>>(cells, 0.0F);                              // halo
    cudaMemsetAsync(cells + SIZE - 32, 0, 32 * sizeof *cells); // far halo
}

__attribute__((noinline)) void step(thrust::device_vector<float> &from, thrust::device_vector<float> &to) {
    float *cells = to.data().get();
    smooth<<<SIZE / 256, 256>>>(from.data().get(), cells); // interior
    clear_halo(cells);                                     // inlined
    auto queued = thrust::cuda::par_nosync;
    thrust::transform(queued, to.begin(), to.end(), from.begin(), thrust::negate<float>()); // by Thrust
    size_t room = SIZE;
    cub::DeviceReduce::Sum(cells + 64, room, from.data().get(), cells, SIZE); // by CUB
    cudaDeviceSynchronize();                                                  // planted
    usleep(100);
}
} // namespace grid

int main(int count, char **arguments) {
    thrust::device_vector<float> from(SIZE, 1), to(SIZE); // filled
    for (int left = count > 1 ? std::atoi(arguments[1]) : 1; left > 0; left--)
        grid::step(from, to); // loop
    return cudaGetLastError();
}

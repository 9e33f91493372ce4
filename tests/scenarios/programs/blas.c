// Makes PyTorch on the CPU launch kernels: each matrix product also launches one, which takes a nanosecond
// for each multiplication. Load it globally, before PyTorch.
#include <cuda.h>
#include <dlfcn.h>

CUcontext blas_context;
CUfunction blas_kernel;
double blas_ns_each = 1;

typedef void product(const char *, const char *, const int *, const int *, const int *, const float *,
                     const float *, const int *, const float *, const int *, const float *, float *,
                     const int *);
product sgemm_;

void sgemm_(const char *turn_a, const char *turn_b, const int *m, const int *n, const int *k,
            const float *alpha, const float *a, const int *a_stride, const float *b, const int *b_stride,
            const float *beta, float *c, const int *c_stride) {
    static product *_Atomic real;
    if (!real)
        real = dlsym(dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD), "sgemm_");
    unsigned long long ns = (unsigned long long)(blas_ns_each * *m * *n * *k);
    if (blas_kernel) {
        cuCtxSetCurrent(blas_context);
        cuLaunchKernel(blas_kernel, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&ns}, NULL);
    }
    real(turn_a, turn_b, m, n, k, alpha, a, a_stride, b, b_stride, beta, c, c_stride);
}

#include "driver.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int cuInit(unsigned), cuDevicePrimaryCtxRetain(void **, int), cuCtxSetCurrent(void *), cuCtxSynchronize(void);
int cuModuleLoadData(void **, const char *), cuModuleGetFunction(void **, void *, const char *);
int cuLaunchKernel(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *,
                   void **, void **);

static void *context, *kernel;

static void check(int result) {
    if (result)
        abort();
}

void gpu_attach(void) {
    static char ptx[4096];
    void *module;
    check(cuInit(0));
    check(cuDevicePrimaryCtxRetain(&context, 0));
    check(cuCtxSetCurrent(context));
    if (kernel)
        return;
    FILE *file = fopen(getenv("SPIN_PTX"), "re");
    check(!file || !fread(ptx, 1, sizeof ptx - 1, file) || fclose(file));
    check(cuModuleLoadData(&module, ptx));
    check(cuModuleGetFunction(&kernel, module, "spin"));
}

void gpu_spin(int microseconds) {
    uint64_t ns = 1000 * (uint64_t)microseconds;
    check(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&ns}, NULL));
}

void gpu_wait(void) {
    check(cuCtxSynchronize());
}

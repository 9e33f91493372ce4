#include "collector/host/spare_stack.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { AMPLE_BYTES = 256 << 10, SPARE_BYTES = 8 << 20, GUARD_BYTES = 64 << 10 };

static ucontext_t caller, callee;
static int (*current_job)(void);
static int result;

// Not so on a fiber, whose size nobody knows.
static bool has_ample_stack(void) {
    pthread_attr_t attributes;
    void *low = NULL;
    size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return false;
    pthread_attr_getstack(&attributes, &low, &size);
    pthread_attr_destroy(&attributes);
    uintptr_t left = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)low;
    return left >= AMPLE_BYTES && left < size;
}

static void run_current_job(void) {
    result = current_job();
}

static bool run_on(char *stack) {
    if (mprotect(stack, GUARD_BYTES, PROT_NONE) < 0 || getcontext(&callee) < 0)
        return false;
    callee.uc_stack = (stack_t){.ss_sp = stack, .ss_size = SPARE_BYTES};
    callee.uc_link = &caller;
    makecontext(&callee, run_current_job, 0);
    return swapcontext(&caller, &callee) == 0;
}

int spare_stack_run(int (*job)(void)) {
    char *stack = has_ample_stack() ? MAP_FAILED
                                    : mmap(NULL, SPARE_BYTES, PROT_READ | PROT_WRITE,
                                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
    if (stack == MAP_FAILED)
        return job();
    current_job = job;
    bool has_run = run_on(stack);
    munmap(stack, SPARE_BYTES);
    return has_run ? result : job();
}

// What the hostile programs share. Each runs the scene that its first argument names.
#pragma once

#include <cuda.h>
#include <pthread.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CHECK(call) stage_check((int)(call), #call)
// A function that stays in the stack, under its own name.
#define FRAME __attribute__((noinline))

struct scene {
    const char *name;
    void (*play)(void);
};

// Each program defines these, and ends them with an empty one.
extern const struct scene scenes[];
// The program's second argument, or "".
extern const char *stage_argument;

// Ends the program unless the result is 0.
void stage_check(int result, const char *call);
// Starts CUDA, or starts it again after a reset, and attaches the calling thread.
void stage_start(void);
void stage_attach(void);
CUresult stage_try_launch(uint64_t ns, CUstream stream);
// So many short kernels, on the default stream.
void stage_launch(int count);
// 0 gives the usual stack.
pthread_t stage_thread(void *(*run)(void *), void *argument, size_t stack_bytes);
long stage_number(void);

#ifdef __cplusplus
}
#endif

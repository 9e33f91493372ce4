// What a process was doing at one moment. It holds facts; stackmerge/state/ judges them.
// Once it is in a process's row it never changes, and any thread may hold or release it.
#pragma once

#include "stackmerge/model/profile.h"

#include <stdatomic.h>

enum {
    MAX_HEARTBEAT_THREADS = 64,
    MAX_HEARTBEAT_LAUNCHES = 8,
    MAX_HEARTBEAT_DEPTH = 256,
    THREAD_NAME_SIZE = 32
};

enum heartbeat_mode {
    MODE_RECORDING,
    MODE_SAMPLING, // under a budget, which makes its step only a rough one
    MODE_PAUSED,
    MODE_DORMANT,
    HEARTBEAT_MODES
};

extern const char *const heartbeat_mode_names[HEARTBEAT_MODES];

struct heartbeat_thread {
    char name[THREAD_NAME_SIZE]; // UTF-8; "" if it is not known
    int64_t id;                  // the system's, or 0
    uint32_t stack;
    int64_t call_ns; // how long it has been in the CUDA or MPI call that ends the stack, or 0
    bool is_main, calls_cuda;
    bool is_of_last_call; // the stack is, since a running thread's native frames cannot be read
};

// The first on its stream that has not ended.
struct heartbeat_launch {
    uint32_t stack;     // ends in the operation
    int64_t age_ns;     // since it could start
    int64_t queued;     // operations behind it
    bool follows_steps; // on their stream, which is no place for a persistent kernel
    char gpu[48];       // its UUID, or ""
};

struct heartbeat {
    atomic_int holders;
    struct profile *stacks; // with no samples
    uint32_t labels;        // the process's own, in that profile
    enum heartbeat_mode mode;
    int64_t period_ns;      // the next is due within this
    int64_t quiet_ns;       // since an operation or an MPI call last ended
    int64_t step_ns;        // 0 until the process has repeated itself
    int64_t usual_pause_ns; // it has twice gone on after being quiet for so long
    int64_t busy_percent;   // of the last seconds, over its GPUs
    bool is_busy_of_gpu;    // that is NVML's, of all processes, since none of its own work has been seen
    int64_t used_bytes;
    size_t thread_count, launch_count;
    struct heartbeat_thread threads[MAX_HEARTBEAT_THREADS];
    struct heartbeat_launch launches[MAX_HEARTBEAT_LAUNCHES]; // the oldest first
};

// With one holder. NULL without memory.
struct heartbeat *heartbeat_new(void);
// These take NULL.
struct heartbeat *heartbeat_hold(struct heartbeat *heartbeat);
void heartbeat_release(struct heartbeat *heartbeat);
// Of a stack in any profile: the innermost that there is room for, outermost first. Returns how many.
size_t heartbeat_frames(const struct profile *stacks, uint32_t stack,
                        const struct frame *frames[MAX_HEARTBEAT_DEPTH]);

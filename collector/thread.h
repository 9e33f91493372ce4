// What cuflame keeps for each of the program's threads that makes a CUDA or MPI call or opens a range.
#pragma once

#include "budget/picks.h"
#include "call_clock.h"
#include "nvtx/open_ranges.h"
#include "stacks/capture.h"

#include <stdatomic.h>

struct launching_thread {
    struct capture *capture;
    uint16_t named, labels; // the set with its name alone; that and the labels it was given
    uint32_t labels_version;
    uint32_t id; // the system's
    bool runs_autograd;

    // The outermost CUDA call that it is in.
    const struct call_kind *call_kind; // NULL if there is none
    struct picker picker;
    struct pick pick;
    struct event call; // of a launch that is not recorded, only the correlation id
    struct call_clock clock;
    bool call_made_node;
    _Atomic int64_t call_start_ns; // for the collector thread; 0 if there is none
    uint32_t context;              // of its last call; `call.device` is that one's

    // The outermost MPI call that it is in.
    uintptr_t mpi_frame; // an address on the stack; 0 if there is none
    struct event mpi_call;

    struct launching_thread *next, *previous;
    struct open_ranges ranges;
};

// Safe to call again, on any thread. It opens no library.
int thread_init(struct error *error);
// The calling thread's. NULL without memory, and in a forked child.
struct launching_thread *thread_own(void);
// Whether the calling thread is within a CUDA call. Only after thread_init has succeeded.
bool thread_is_in_call(void);
// For a forked child, in which the locks that this takes may be held for ever.
void thread_stand_down(void);
// When the oldest call began that is still under way, of those since `since_ns`. INT64_MAX if there is none.
int64_t thread_oldest_call_ns(int64_t since_ns);

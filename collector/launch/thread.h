// What cuflame keeps for each of the program's threads that makes a CUDA or MPI call or opens a range.
#pragma once

#include "collector/launch/budget/sampler.h"
#include "collector/launch/call_clock.h"
#include "collector/launch/ranges/open_ranges.h"
#include "collector/sources/cupti/graphs/graph_events.h"
#include "collector/stacks/capture.h"

#include <stdatomic.h>

// What the collector thread may know of a call that has not returned.
struct open_call {
    _Alignas(uint64_t) uint16_t epoch;
    uint16_t window;
    uint8_t role, device;
    uint16_t is_exact;
};

struct launching_thread {
    struct capture *capture;
    uint16_t named, labels; // the set with its name alone; that and the labels it was given
    uint32_t labels_version;
    uint32_t id; // the system's
    bool runs_autograd;

    // The outermost CUDA call that it is in.
    const struct call_kind *call_kind; // NULL if there is none
    struct thread_sampler sampler;
    struct sampler_decision decision;
    struct event call; // of a launch that is not recorded, only the correlation id
    struct call_clock clock;
    bool call_made_node, is_marked, suspends_kernels;
    bool is_marking;     // it is in a CUDA call of cuflame's own
    uint32_t suspension; // of the kernels' records, as the call began
    struct instantiation instantiation;
    _Atomic int64_t call_start_ns; // for the collector thread; 0 if there is none
    _Atomic struct open_call open_call;
    uint32_t context; // of its last call; `call.device` is that one's

    // The outermost MPI call that it is in.
    uintptr_t mpi_frame; // an address on the stack; 0 if there is none
    struct event mpi_call;

    struct launching_thread *next, *previous;
    struct open_ranges ranges;
};

// Safe to call again, on any thread. It opens no library.
int thread_init(struct error *error);
// The calling thread's. NULL without memory, and in a forked child.
struct launching_thread *thread_current(void);
// Whether the calling thread is within a CUDA call. Only after thread_init has succeeded.
bool thread_is_in_call(void);
// For a forked child, in which the locks that this takes may be held for ever.
void thread_disable(void);

enum { MAX_LONG_CALLS = 16 };

struct calls_under_way {
    struct event long_calls[MAX_LONG_CALLS]; // each an EVENT_OPEN_CALL
    size_t long_count;
    int64_t oldest_ns; // when the first of the others began, or INT64_MAX
};

// Of the calls that began since `since_ns`, and have not returned by `now_ns`.
void thread_find_calls(int64_t since_ns, int64_t now_ns, struct calls_under_way *calls);

// What cuflame keeps for each of the program's threads that makes a timed call or opens a range.
#pragma once

#include "collector/launch/budget/sampler.h"
#include "collector/launch/call_clock.h"
#include "collector/launch/events.h"
#include "collector/launch/ranges/open_ranges.h"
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
    uint32_t id;    // the system's
    bool is_worker; // it launches for whichever thread is linked; see links.h

    // The outermost CUDA call that it is in.
    const char *call_name; // NULL if there is none
    struct thread_sampler sampler;
    struct sampler_decision decision;
    struct event call; // of a launch that is not timed, only the correlation id
    struct call_clock clock;
    _Atomic int64_t call_start_ns; // for the collector thread; 0 if there is none
    _Atomic int64_t call_end_ns;   // of the last that was recorded
    _Atomic struct open_call open_call;
    _Atomic uint32_t call_stack; // of the open call, or else of the last that was recorded
    _Atomic uint32_t launches;   // also those that are not recorded
    uint64_t source_state[12];   // of the source that reports the calls; all zero at first

    // The outermost call that an adapter times, such as MPI's.
    uintptr_t host_call_frame; // an address on the stack; 0 if there is none
    struct event host_call;
    _Atomic uint32_t host_call_stack;   // these two are for other threads
    _Atomic int64_t host_call_start_ns; // 0 if there is none

    struct adapter_state adapters;
    struct open_product *product; // on its stack; NULL if it is in none
    // The last node that one of its launches has added to a graph, and that launch's stack.
    uint64_t last_node;
    uint32_t last_node_stack;

    struct launching_thread *next, *previous;
    struct open_ranges ranges;
};

// Safe to call again, on any thread. It opens no library.
int thread_init(struct error *error);
// The calling thread's. NULL without memory, and in a forked child.
struct launching_thread *thread_current(void);
// Whether the calling thread is within a CUDA call. Only after thread_init has succeeded.
bool thread_is_in_call(void);
// Whether any thread is in a recorded call, or has ended one since that time.
bool threads_have_called_since(int64_t since_ns);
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

// What another thread can see of one.
struct thread_glimpse {
    uint32_t id, named;
    const void *runtime_thread; // as in struct runtime_stack
    uint32_t stack;             // in the catalog: of its open call, or else of its last
    int64_t call_start_ns;      // 0 if none is open
};

// Returns how many it has filled. Where there are more, those in a call come first.
size_t threads_glimpse(struct thread_glimpse *glimpses, size_t room);
// It changes with each launch.
uint32_t threads_count_launches(void);

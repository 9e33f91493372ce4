// What happens on the program's threads, on its way to the collector thread: in the order of adding, but
// for calls, which keep only their thread's order. Adding takes no lock, but for the one event in thousands
// that begins a new chunk.
#pragma once

#include "collector/launch/correlation.h"
#include "collector/launch/product.h"

#include <stddef.h>

enum event_kind {
    EVENT_CALL = 1,
    EVENT_RANGE,
    EVENT_OPEN_CALL, // a long call so far. It counts when it returns, but the sweep need not wait for that
    // These have `address` and `bytes`.
    EVENT_ALLOCATE,
    EVENT_ALLOCATE_MANAGED,
    EVENT_FREE,
    EVENT_CREATE,  // physical memory, whose handle is the address
    EVENT_RELEASE, // of such a handle
    EVENT_MAP,     // of the handle `other`
    EVENT_UNMAP,
    EVENT_CONTEXT_END, // of the context `other`
    // These have `pool`, `bytes` and the pool's totals. Without a stack, see memory_events.h.
    EVENT_POOL_ALLOCATE,
    EVENT_POOL_FREE,
    EVENT_OUT_OF_MEMORY, // also of the driver, as POOL_NONE
    // `address` is a graph node's id.
    EVENT_NODE,
    EVENT_NODE_COPY, // of the node `other`
    EVENT_PRODUCT,   // the launch with its correlation id is a part of that
    // Of a launch that gets markers. `address` is its executable graph's id, or 0.
    EVENT_MARKED,
    EVENT_UNTRACED_REPLAY, // the same, while no kernel is recorded
    EVENT_UNRECORDED,      // another launch was made meanwhile
};

enum { NO_DEVICE = UINT8_MAX, UNKNOWN_BYTES = -1 };

struct event {
    union {
        struct {
            union {
                int64_t start_ns;  // Unix time
                int64_t pool_used; // afterwards, or UNKNOWN_BYTES
            };
            int64_t end_ns;
            union {
                uint64_t address;
                int64_t inner_ns;  // of an MPI call: how long the CUDA calls within it took
                int64_t gpu_free;  // when out of memory, or UNKNOWN_BYTES
                int64_t bus_bytes; // of a range: with `bytes`, its struct traffic
            };
            uint64_t bytes;
            union {
                uint64_t other;                // for an allocation, the context that it ends with, or 0
                struct sample_weight sampling; // of a call
                int64_t pool_reserved;         // or UNKNOWN_BYTES
            };
        };
        struct product product;
    };
    struct launch_site site;
    uint32_t correlation_id, thread;
    uint8_t kind, role, device;
    bool awaits_record;       // it has queued a kernel, and CUPTI should say so
    uint8_t pool, grown_pool; // who allocates, and for a segment of which pool if the thread knows that
    uint16_t call_weight;     // how many times a call counts
};

// `listener` is called, on any thread, whenever events have piled up unread, or a source reports that its
// records have.
void events_on_backlog(void (*listener)(void));
void events_report_backlog(void);
// Counts one that found no room elsewhere.
void events_count_dropped(void);
// Drops it, and counts that, if the queue is full.
void events_add(const struct event *event);

// These are for one thread at a time. It visits no more than are there when it is called.
void events_read(void (*visit)(void *, const struct event *), void *context);
// How many were dropped since the last call.
int64_t events_take_dropped(void);

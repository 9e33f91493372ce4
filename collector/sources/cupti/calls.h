// The CUDA calls that cuflame times, and what they do to device memory, free of CUPTI's types.
#pragma once

#include "base/error.h"
#include "collector/launch/events.h"
#include "stackmerge/rules/call_role.h"

enum { MAX_CALL_NAME = 56 };

// One for each of CUPTI's callback ids. It lasts for ever.
struct call_kind {
    enum call_role role;
    uint8_t effect; // 0 if it changes no device memory
    uint8_t form;   // of its parameters, as far as calls_class_key reads them
    bool may_use_managed, is_runtime, has_stream_per_thread;
    bool is_pooled;           // its memory may be the host's, or another device's
    char name[MAX_CALL_NAME]; // without "_v2" and "_ptsz", which no source code shows
};

// Its pointers last until the callback returns.
struct call {
    const struct call_kind *kind;
    uint32_t id, context_id;
    void *context;
    const void *parameters, *result;
    const char *const *kernel; // where a launch has its kernel's name
};

// For a name as CUPTI has it.
struct call_kind calls_describe(const char *name);
// Once a call with an effect has returned: fills the event's kind, address, bytes and other. False if it
// failed, unless that was for want of memory.
bool calls_read_effect(const struct call *call, struct event *event);
// For a call that queues work: the same for those whose work is likely to take about as long.
uint64_t calls_class_key(const struct call *call);
// The handle of the kernel that it launches, or NULL.
void *calls_kernel(const struct call *call);
// The graph that it replays, or 0.
uintptr_t calls_graph(const struct call *call);
// The stream of a driver call that launches a kernel or a graph.
void *calls_stream(const struct call *call);

struct graph_update {
    uintptr_t exec, source;
};

// Once it has returned. All zero unless it has updated an executable graph from another graph.
struct graph_update calls_graph_update(const struct call *call);
// Once it has returned: whether it has launched a kernel or a graph, or captured that.
bool calls_has_launched(const struct call *call);

// What the CUPTI source keeps of the outermost CUDA call that a thread is in.
#pragma once

#include "collector/launch/thread.h"
#include "collector/sources/cupti/client/kinds.h"
#include "collector/sources/cupti/graphs/graph_events.h"

struct __attribute__((may_alias)) call_state {
    const struct call_kind *kind; // NULL if there is none
    uint32_t hold;                // from kinds_hold, or 0
    uint32_t phase, suspension;   // of the kinds, as the call began
    uint32_t context;             // of the thread's last call; `thread->call.device` is that one's
    bool made_node, is_marked, suspends_kernels;
    bool is_marking; // it is in a CUDA call of cuflame's own
    struct instantiation instantiation;
};

_Static_assert(sizeof(struct call_state) <= sizeof((struct launching_thread *)0)->source_state,
               "it must fit");

static inline struct call_state *call_state_of(struct launching_thread *thread) {
    return (struct call_state *)thread->source_state;
}

// Under a budget CUPTI may make a record of a launch that was not sampled, since another one needs records
// on. An odd phase means that they were on.
static inline bool call_may_have_record(struct launching_thread *thread) {
    uint32_t phase = call_state_of(thread)->phase;
    return thread->decision.is_recorded || phase % 2 || phase != kinds_phase();
}

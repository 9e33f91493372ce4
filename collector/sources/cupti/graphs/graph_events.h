// Turns CUPTI's callbacks about graphs into the ids that their nodes' records will have, and tells what kind
// of graph each executable one is. For the thread that builds the graph.
#pragma once

#include "base/table.h"
#include "collector/sources/cupti/calls.h"

// A node has been made or set by the current call if `original` is 0. Otherwise it now does what that one
// does.
typedef void node_listener(uint64_t node, uint64_t original);

// What one call that instantiates or updates a graph has shown so far. All zero between such calls.
struct instantiation {
    struct table clones;
    bool is_conditional;
};

// The ids of the resource callbacks that graph_events_take wants, up to a 0.
extern const uint32_t graph_event_ids[];

// `data` is the callback's CUpti_GraphData. `instantiation` is NULL outside such a call.
void graph_events_take(uint32_t id, const void *data, struct instantiation *instantiation,
                       node_listener *listener);
// As such a call returns.
void graph_events_end_call(const struct call *call, struct instantiation *instantiation,
                           node_listener *listener);
// 0 if this CUPTI does not say.
uint32_t graph_events_exec_id(uintptr_t graph);

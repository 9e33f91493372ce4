// What the records with one replay's correlation id add up to, and what they show of work that has none.
#pragma once

#include "collector/sources/operation.h"

// All zero before the first.
struct recorded_work {
    uint32_t count, last_node_index, index_of_first_grid;
    uint64_t first_ns, total_ns, shortest_ns;
    int64_t first_grid, last_grid;
    bool is_on_launch_stream, has_kernel_without_node, launches_from_device;
};

void recorded_work_add(struct recorded_work *work, const struct operation *operation, uint32_t launch_stream);
// For a graph that is older than CUPTI, or under a CUPTI before 12.9. Its bodies are recorded as plain nodes,
// with the times of their last turn.
bool recorded_work_has_conditional_node(const struct recorded_work *work);

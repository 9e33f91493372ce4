// Which stack captured each node of a CUDA graph, added it, or last updated it. For the collector thread.
#pragma once

#include <stdint.h>

// `stack` is the catalog's, and holds for launches after the call with that correlation id. Of very many
// nodes, those that have long not run are forgotten.
void graph_nodes_note(uint64_t node, uint32_t stack, uint32_t correlation_id);
// As of the call with that correlation id. ROOT_STACK if it is not known.
uint32_t graph_nodes_find(uint64_t node, uint32_t correlation_id);
// As of now.
uint32_t graph_nodes_find_latest(uint64_t node);

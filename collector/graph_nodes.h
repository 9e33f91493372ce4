// Which stack captured each node of a CUDA graph, or added it. For the collector thread.
#pragma once

#include <stdint.h>

// `stack` is the catalog's. Of very many nodes, those that have long not run are forgotten.
void graph_nodes_note(uint64_t node, uint32_t stack);
// ROOT_STACK if it is not known.
uint32_t graph_nodes_find(uint64_t node);

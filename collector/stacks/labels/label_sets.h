// Label sets in the catalog, for launching threads. Each returns an id, with LABELS_CUT if some labels found
// no room. They take the catalog's lock, so be on the slow path.
#pragma once

#include "collector/stacks/python/context.h"

uint16_t label_sets_of_thread(const char *name);
uint16_t label_sets_add(uint16_t base, const struct context_labels *labels, size_t text_size);
// The labels that both have.
uint16_t label_sets_intersect(uint16_t left, uint16_t right);

// Label sets in the catalog, for launching threads. Each returns an id, with LABELS_CUT if some labels found
// no room. They take the catalog's lock, so be on the slow path.
#pragma once

#include <stddef.h>
#include <stdint.h>

// The labels that a program has set: this header, then each key and each value with a zero byte after it.
struct context_labels {
    uint64_t hash;
    uint8_t essential; // how many of the last pairs are cuflame's own, and kept when labels run short
    char text[];
};

uint16_t label_sets_of_thread(const char *name);
uint16_t label_sets_add(uint16_t base, const struct context_labels *labels, size_t text_size);
// The labels that both have.
uint16_t label_sets_intersect(uint16_t left, uint16_t right);

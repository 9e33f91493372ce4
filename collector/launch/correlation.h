// From a correlation id to the launch that it belongs to. Lock-free: any number of threads store, and the
// collector thread looks up. Safe across the wrap of the 32-bit ids.
#pragma once

#include "stackmerge/model/sample_weight.h"

enum {
    // Every CUDA call uses up an id, so the ring holds fewer launches than this.
    CORRELATION_RING_SIZE = 1 << 19,
    // Launches whose entry is overwritten before their record has come, such as long kernels, move here.
    CORRELATION_RESCUE_SIZE = 1 << 17,
};

struct launch_site {
    uint32_t stack;  // in the catalog: below 2^31, and above 0 if the launch is recorded
    uint16_t labels; // as in struct site
    uint16_t epoch;  // its lowest bits
};

struct launch {
    struct launch_site site;
    int64_t queued_ns; // when the call returned, or 0
    struct sample_weight sampling;
    uint16_t class; // as in classes.h
};

enum correlation_result { CORRELATION_FOUND, CORRELATION_EXPIRED, CORRELATION_UNKNOWN };

// Starts fetching the id's entry, so that a later store does not wait for memory.
void correlation_prefetch(uint32_t id);
void correlation_store(uint32_t id, struct launch_site site, struct sample_weight sampling, uint16_t class);
void correlation_note_return(uint32_t id, int64_t time_ns);
// `more_to_come` has the entry moved to the overflow table if the ring laps it: one graph launch has many
// records.
enum correlation_result correlation_find(uint32_t id, bool more_to_come, struct launch *launch);

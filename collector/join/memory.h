// The device memory that a recording has seen allocated: METRIC_ALLOC, METRIC_LIVE and the peak. A free
// counts against the stack that allocated. For the collector thread.
#pragma once

#include "collector/host/devices.h"
#include "collector/launch/events.h"
#include "stackmerge/model/profile.h"

enum { MAX_MANAGED = 1024 };

// Who allocates, as ids in the profile.
struct holder {
    uint32_t stack, labels;
    uint32_t gpu_labels;
};

struct managed {
    uint64_t address, bytes;
    int64_t start_ns, end_ns; // 0 while it is held
    struct launch_site site;
};

struct memory {
    struct profile *profile;
    struct table blocks;
    uint32_t held; // of the blocks; the others' rows wait to be used again
    int64_t levels[MAX_GPUS];
    struct managed managed[MAX_MANAGED];
    size_t managed_count, last_found;
};

// `memory` must be all zero.
void memory_init(struct memory *memory, struct profile *profile);
void memory_free(struct memory *memory);
// For EVENT_ALLOCATE, EVENT_ALLOCATE_MANAGED and EVENT_CREATE, on a device below MAX_GPUS.
void memory_allocate(struct memory *memory, const struct event *event, struct holder holder);
// For the other events of memory.
void memory_change(struct memory *memory, const struct event *event);
// The managed allocation that had the address at that time, or NULL.
const struct managed *memory_find_managed(struct memory *memory, uint64_t address, int64_t time_ns);

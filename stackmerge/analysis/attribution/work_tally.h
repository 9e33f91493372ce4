// How many operations or calls there were, how long they took, and their bytes.
#pragma once

#include "stackmerge/model/measures.h"

struct work_tally {
    int64_t count, ns, bytes;
};

static inline void work_tally_add(struct work_tally *tally, int64_t count, int64_t ns, int64_t bytes) {
    tally->count += count;
    tally->ns += ns;
    tally->bytes += bytes;
}

// `values` are a sample's.
static inline void work_tally_add_operations(struct work_tally *tally, const int64_t *values) {
    work_tally_add(tally, values[METRIC_COUNT], values[METRIC_GPU_TIME], values[METRIC_BYTES]);
}

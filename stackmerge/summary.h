// A profile boiled down to totals and ranked rows. Its strings last as long as it and the profile both do.
#pragma once

#include "profile.h"

struct summary_row {
    const char *name;
    const struct frame *frame; // one of the frames with that name; NULL for work outside the user's code
    int64_t value;             // of the summary's metric
    int64_t calls, bytes, min_ns, max_ns;
};

// Largest value first.
struct summary_rows {
    struct summary_row *rows;
    size_t count;
};

// One process's use of one GPU.
struct summary_gpu {
    const struct process *process; // NULL if the profile does not describe it
    const char *uuid, *name;
    int64_t busy_ns;
    int64_t span_ns; // from the start of its first operation to the end of its last
};

struct summary_totals {
    int64_t kernels, kernel_ns;
    int64_t copies, copy_ns, copy_bytes;
    int64_t memsets, memset_ns, memset_bytes;
    int64_t unattributed, other; // operations under these two markers
    int64_t dropped;             // operations in no sample
};

struct summary {
    enum metric metric; // METRIC_GPU_TIME, or METRIC_FOLDED for folded text
    int64_t total;
    struct summary_totals totals;
    struct summary_rows lines;   // by the innermost frame of the user's code
    struct summary_rows kernels; // by short name
    struct summary_rows copies;  // with memsets
    struct summary_rows leaves;  // of folded text
    struct summary_gpu *gpus;
    size_t gpu_count;
    struct summary_store *store;
};

// The metric that a profile is read by unless another is asked for.
enum metric summary_default_metric(const struct profile *profile);
// Returns 0 or -ENOMEM. Call summary_free after either.
int summary_build(struct summary *summary, const struct profile *profile);
void summary_free(struct summary *summary);

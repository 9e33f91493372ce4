// A profile boiled down to totals and ranked rows. Its strings last as long as it and the profile both do.
#pragma once

#include "rows.h"

struct summary_row {
    const char *name;
    const struct frame *frame; // one of the frames with that name; NULL for work outside the user's code
    uint32_t id;               // the same in every part of one summary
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
};

// Of all samples, or of those with one value of a label.
struct summary_part {
    const char *label_value; // NULL for the whole, and for samples without the label
    int64_t total, calls;
    struct summary_totals totals;
    struct summary_rows tables[ROW_KINDS];
};

struct summary {
    enum metric metric;
    const char *group_key;
    struct summary_part whole;
    struct summary_part *groups; // largest first
    size_t group_count;
    struct summary_gpu *gpus;
    size_t gpu_count;
    struct rows rows;
};

// The metric that a profile is read by unless another is asked for: METRIC_FOLDED for folded text.
enum metric summary_default_metric(const struct profile *profile);
// `metric` is METRICS for the default, and `group_key` NULL for no groups. Returns 0 or -ENOMEM. Call
// summary_free after either.
int summary_build(struct summary *summary, const struct profile *profile, enum metric metric,
                  const char *group_key);
// It may also be all zero.
void summary_free(struct summary *summary);

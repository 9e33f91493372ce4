// A profile boiled down to totals and ranked rows. Its strings last as long as it and the profile both do.
#pragma once

#include "stackmerge/analysis/attribution/efficiency.h"
#include "stackmerge/analysis/attribution/work_tally.h"
#include "stackmerge/timeline/gpu_use.h"

struct summary_row {
    const char *name;
    const struct frame *frame; // as a struct row's; for a range, that of a line that opens it
    uint32_t id;               // the same in every part of one summary
    int64_t value;             // of its table's metric
    int64_t margin;            // of that, if it is an estimate. See margin.h
    int64_t calls;
    int64_t backward_ns;
    bool lacks_bus_bytes;    // for some of its message bytes
    int64_t values[METRICS]; // a range has those of all that is inside it
    struct durations durations;
    struct efficiency efficiency;
};

// Largest value first; but ranges by the GPU time inside them.
struct summary_rows {
    struct summary_row *rows;
    size_t count;
};

struct summary_totals {
    struct work_tally kernels, copies, memsets;
    struct work_tally migrations, spills, transfers; // among those
    struct work_tally calls, allocations;
    int64_t backward_ns, idle_ns, live_bytes;
    int64_t unattributed, other; // operations under these two markers
};

// Of all samples, or of those with one value of a label.
struct summary_part {
    const char *label_value; // NULL for the whole, and for samples without the label
    int64_t total, calls;    // of the summary's metric, and of operations
    int64_t values[METRICS];
    int64_t margins[DENSE_METRICS]; // of those that are estimates
    struct summary_totals totals;
    struct efficiency efficiency;
    struct summary_rows tables[ROW_KINDS];
};

struct summary {
    enum metric metric;
    int folded_places; // METRIC_FOLDED's
    const char *group_key;
    double coverage;
    struct summary_part whole;
    struct summary_part *groups; // largest first
    size_t group_count;
    struct table gpus; // of struct gpu_use
    struct rows rows;
};

// The metric that a profile is read by unless another is asked for: METRIC_FOLDED for folded text.
enum metric summary_default_metric(const struct profile *profile);
// What ranks the table: the summary's metric, if that is of the table's subject.
enum metric summary_table_metric(const struct summary *summary, enum row_kind kind);
// `metric` is one below METRICS or else DEFAULT_METRIC, and `group_key` NULL for no groups. Returns 0 or
// -ENOMEM. Call summary_free after either.
int summary_build(struct summary *summary, const struct profile *profile, enum metric metric,
                  const char *group_key);
// It may also be all zero.
void summary_free(struct summary *summary);

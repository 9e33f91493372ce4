// The ranks or workers of one job, side by side. Strings are the profile's, and times are in ns.
#pragma once

#include "stackmerge/analysis/attribution/time_use.h"

// Its times are for one GPU that was recorded all along: its sums, divided by its weight.
struct rank {
    const char *name;
    uint32_t id;   // its place before they were sorted
    double weight; // 2 for two GPUs, 0.5 for half the job
    double ns[TIME_USES];
    double own_ns, median_ns; // the median is of the others; by task, it is their time for its tasks
    // Only by task: its own time beyond that, and the longest run that may be missing from its count.
    double excess_ns, doubt_ns;
    bool straggles;
};

// A rank's GPU work at a line, or its idle time before it.
struct rank_line {
    uint32_t row;
    enum time_use use;
    double ns, median_ns;
};

// The same, as a row of a table.
struct rank_cell {
    uint32_t row, use, rank; // the key
    double ns, excess_ns;    // not divided by the weight
};

struct rank_comparison {
    const char *job, *run; // as in struct job_run
    struct rank *ranks;    // the most own time first
    size_t count;
    size_t too_brief; // ranks that are left out
    bool is_pool;     // they take tasks as they come
    bool by_task;     // they are compared as task_rates.h says
    bool has_collectives, is_estimate;
    bool counts_idle;        // own time has idle time as well as GPU work
    size_t stragglers;       // 0 unless the first is one
    struct rank_line *lines; // where that one differs, the largest excess first
    size_t line_count;
};

// Takes two or more ranks with their times, and sets all from `own_ns` and `counts_idle` on. `cells` has
// their lines, and their ids are below `ids`. Returns 0 or -ENOMEM.
int comparison_judge(struct rank_comparison *comparison, const struct table *cells, uint32_t ids);
// The line with the straggler's largest excess, or NULL.
const struct rank_line *comparison_culprit(const struct rank_comparison *comparison);
double rank_waiting_ns(const struct rank *rank);
// Work, idle time and waiting.
double rank_active_ns(const struct rank *rank);
// Its excess over the median, as a share of that.
double rank_excess_share(const struct rank *rank);
// Sorts the values, of which there must be some.
double median_of(double *values, size_t count);

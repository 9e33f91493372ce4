// A pool's workers take whatever tasks there are, so one that has more work need not be slower. This sets
// each one's work against what the others take for as many runs of the same tasks. viewer/task_rates.js does
// too.
#pragma once

#include "stackmerge/analysis/ranks/comparison.h"

struct task_rates {
    struct table tasks, lines;
    uint32_t ids;
    bool has_runs; // without any, nothing can be compared this way
};

// The ranks' ids are below `ids`. It cannot fail.
void task_rates_init(struct task_rates *rates, uint32_t ids);
void task_rates_free(struct task_rates *rates);
// Adds a rank's work at a line, and some of its runs. `task` is the profile's. Returns 0 or -ENOMEM.
int task_rates_add(struct task_rates *rates, const char *task, struct rank_cell work, int64_t runs);
// Sets `excess_ns` and `doubt_ns` of each rank, and `excess_ns` in `cells`, which must have all that was
// added.
void task_rates_compare(const struct task_rates *rates, struct rank_comparison *comparison,
                        struct table *cells);

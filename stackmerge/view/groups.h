// A profile's totals by the values of a few labels, by kind of sample, and if wanted by time. Ranges are left
// out.
#pragma once

#include "stackmerge/model/coverage.h"
#include "stackmerge/view/selection.h"

enum { MAX_GROUP_KEYS = 3 };

struct grouping {
    const char *keys[MAX_GROUP_KEYS]; // NULL where unused
    bool by_time;
};

// Its strings are the profile's.
struct group {
    const char *label_values[MAX_GROUP_KEYS]; // NULL where the samples have no such label
    const char
        *moved_by;   // "spill", "transfer" or "migration" for what lies under those roots; otherwise NULL
    uint32_t bucket; // TIMELESS unless they are grouped by time
    enum frame_kind kind; // of the leaf, with FRAME_IDLE for every gap
    int64_t values[METRICS];
    struct coverage_tally coverage;
};

// Makes `groups` a table of struct group. Returns 0 or -ENOMEM; call table_clear after either.
int groups_build(struct table *groups, const struct profile *profile, const struct selection *selection,
                 const struct grouping *grouping);

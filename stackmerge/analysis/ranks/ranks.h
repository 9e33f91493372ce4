// Finds a profile's jobs and their ranks or workers, and compares those. docs/ranks.md has the rules, which
// viewer/ranks.js follows too.
#pragma once

#include "stackmerge/analysis/ranks/comparison.h"

struct ranks {
    const char *key;              // the label that tells them apart
    struct rank_comparison *jobs; // the most uneven first
    size_t count;
};

// Whether a label that ranks can be known by has several values.
bool ranks_are_several(const struct profile *profile);
// `wanted_key` is tried first, if it is such a label; it may be NULL. Returns 0 or -ENOMEM; call ranks_free
// after either.
int ranks_compare(struct ranks *ranks, const struct time_uses *uses, const char *wanted_key);
// It may also be all zero.
void ranks_free(struct ranks *ranks);
// How long the others waited for stragglers, in all.
double ranks_held_up_ns(const struct ranks *ranks);

// Whether figures are estimates, and from what share of the launches.
#pragma once

#include "stackmerge/model/profile.h"

// All zero is the tally of nothing, which is exact.
struct coverage_tally {
    double operations, recorded;
    bool is_estimated;
    double lowest; // once it is estimated
};

// Takes in a sample of `operations`, or with 0 a point.
void coverage_add(struct coverage_tally *tally, const struct bucket *bucket, int64_t operations);
// Exactly 1 if every bucket is exact. Otherwise below 1: the mean of the buckets' coverage, weighted by their
// operations, or the lowest if there are no operations at all.
double coverage_of(const struct coverage_tally *tally);
// That, over all its samples and points.
double profile_coverage(const struct profile *profile);
// False for a metric that is exact at any coverage.
bool coverage_affects(enum metric metric);

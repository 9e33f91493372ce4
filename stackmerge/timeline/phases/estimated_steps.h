// Counts a lane's steps where a budget has left launches out.
//
// One site's count is then too rough to compare with another's. But most sites run once a step, so their
// counts are pooled. Waits and ranges are never left out, and one of them often has the exact number.
#pragma once

#include "stackmerge/timeline/phases/lane.h"

struct estimated_count {
    int64_t count;
    double margin; // as a share of it
};

// `sites` are the lane's, by count. How often that unit runs, or 0 if too few of its launches were recorded.
struct estimated_count estimated_runs(const struct tally *sites, size_t count, uint32_t unit);
// Those of an optimizer while that unit runs, by the range around each. 0 if there is none.
int64_t estimated_updates(const struct lane *lane, const struct tally *unit);
// The nearest exact count within its margin. If there is none, the estimate, or 0 if that is too rough.
struct estimated_count estimated_to_exact(const struct lane *lane, const struct tally *unit,
                                          struct estimated_count estimate);

// The margins of the totals of a part of a profile.
#pragma once

#include "stackmerge/analysis/attribution/rows.h"
#include "stackmerge/model/margin.h"

enum { ESTIMATED_METRICS = METRIC_IDLE + 1 };

// All zero to begin with.
struct estimates {
    uint64_t sampled; // as for margin_of
    struct margin_tally totals[ESTIMATED_METRICS];
};

// -1 for a sample that is exact, as a call that launches nothing always is.
int estimates_slot(const struct rows *rows, struct margin_slots slots, const struct sample *sample);
void estimates_add(struct estimates *estimates, const struct profile *profile, const struct sample *sample,
                   int slot);
void estimates_margins(const struct estimates *estimates, int64_t margins[DENSE_METRICS]);

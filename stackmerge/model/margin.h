// How far an estimate may be from the truth, 19 times in 20.
//
// The sampled time is cut into slots, and the estimate's differences from one slot to the next give its
// variance. That needs nothing recorded for it, holds for any part of a profile, and allows for neighbouring
// launches being alike. But the job's own changes of pace count too, and a profile may have few buckets. So
// the number of launches that were drawn sets a limit, and takes over where slots are too few.
#pragma once

#include "stackmerge/model/profile.h"

enum { MARGIN_SLOTS = 64 };

// A width of 0 if all is exact.
struct margin_slots {
    int64_t start_ns, width_ns;
};

// One figure, by slot. All zero to begin with.
struct margin_tally {
    float by_slot[MARGIN_SLOTS];
    double variance; // if each launch had been drawn by itself
};

struct margin_slots margin_slots_of(const struct profile *profile);
// -1 if the bucket is exact.
int margin_slot(struct margin_slots slots, const struct bucket *bucket);
void margin_add(struct margin_tally *tally, const struct profile *profile, const struct sample *sample,
                int slot, enum metric metric);
// `sampled` has a bit for each slot in which the part that the figure is of has any estimate.
int64_t margin_of(const struct margin_tally *tally, uint64_t sampled, enum metric metric);
// Of a sum of so many draws, of about one size.
int64_t margin_at_most(int64_t sum, double draws);

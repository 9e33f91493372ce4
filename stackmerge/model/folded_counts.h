// The counts of folded text, which may have fractions. A profile keeps them as whole tenths, hundredths and
// so on: the coarsest part that its counts need. So they add up exactly, as every other metric does.
#pragma once

#include "base/decimal.h"
#include "stackmerge/model/profile.h"

enum { MAX_FOLDED_PLACES = 9 };

// From now on the profile has METRIC_FOLDED, even with no count above 0, so nothing of it reads as time.
void folded_counts_begin(struct profile *profile);
// As profile_add_sample, with `count` for the sample's METRIC_FOLDED. It may change the places, and with them
// the values of all samples. Counts are rounded to MAX_FOLDED_PLACES, or to fewer if their sum needs the
// room.
int folded_counts_add(struct profile *profile, struct sample sample, struct decimal count);
// A value of METRIC_FOLDED is the count times 10 to the power of this.
int folded_counts_places(const struct profile *profile);
// The number that a value of this profile stands for. For other metrics that is the value.
struct decimal folded_counts_number(const struct profile *profile, enum metric metric, int64_t value);
// The unit of the values, as files state it: "unknown", "unknown/10", "unknown/100" and so on.
const char *folded_counts_unit(int places);
// Whether it has both folded counts and something that was recorded.
bool folded_counts_are_mixed(const struct profile *profile);

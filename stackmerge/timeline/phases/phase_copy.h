// Copies a profile with its phases as labels.
#pragma once

#include "stackmerge/timeline/phases/lane.h"

// Its samples that are not among these are steady. NULL without memory.
struct profile *phase_copy_new(const struct profile *profile, const struct lane_sample *samples,
                               size_t count);

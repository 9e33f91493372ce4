// Leaves out of a profile's stacks the kinds of frame that the other side of a diff could not record:
// modules, forward stacks, and the source of compiled code. Its work then counts at the lines where the
// other's does.
#pragma once

#include "stackmerge/model/copier.h"

// For a copier that has yet to add a sample. Returns a flag for each stack: that its last frame is left out.
// NULL without memory. The caller frees it.
bool *common_origins_keep(struct copier *copier, const struct profile *other);

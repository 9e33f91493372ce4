// Which line of one profile's code is which of another's, although the code was edited in between.
// There is no source to compare, so lines are known by their function, their order, and what they launch.
#pragma once

#include "stackmerge/model/profile.h"

// Interns in `into` each of `before`'s frames, as `after` would have it: at its new line and in its new
// folder. A line that is gone, and whose number another has taken, gets " (old)" after its function's name.
// `ids` has room for one for each frame. Returns 0 or -ENOMEM.
int moved_lines_follow(struct profile *into, const struct profile *before, const struct profile *after,
                       uint32_t *ids);

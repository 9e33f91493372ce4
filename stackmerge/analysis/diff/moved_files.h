// Which file of one profile is which of another's, although the code ran from another folder.
#pragma once

#include "stackmerge/model/profile.h"

// For each of `before`'s frames, its file as `after` has it: the one of that name whose path ends most alike,
// if that is mutual, and otherwise its own. The caller frees the array. NULL without memory.
const char **moved_files_follow(const struct profile *before, const struct profile *after);

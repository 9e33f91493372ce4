// From what the user named to one profile.
#pragma once

#include "base/error.h"
#include "stackmerge/model/profile.h"

#define INPUTS_HELP \
    "An INPUT is a run's folder, a saved profile, a folded file, or - for stdin.\nSeveral are merged.\n"

// Merges them all. Returns NULL after printing why it could not.
struct profile *inputs_load(char *const *paths, size_t count);

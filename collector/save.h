// A process's two files in the run's folder: its profile, and the same as folded text.
#pragma once

#include "settings.h"

// Coarsens the profile's history, so that the files grow with its stacks and not with time, and replaces
// both.
int save_profile(struct profile *profile, const struct settings *settings, struct error *error);

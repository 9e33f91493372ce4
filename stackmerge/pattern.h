// Choosing stacks by the names of their frames.
#pragma once

#include "view.h"

// A pattern is found in a name, in any letter case, as it stands or as an extended regular expression. So a
// name that is pasted finds itself, whatever brackets it has.
struct pattern {
    const char *text;
    bool excludes;
};

// Gives a flag for each stack that some sample has: whether the view shows it with a frame for every pattern
// that does not exclude, and with none for those that do. The caller frees it. NULL without memory.
bool *patterns_choose(const struct profile *profile, enum view_kind frames, const struct pattern *patterns,
                      size_t count);

// Choosing stacks by the names of their frames.
#pragma once

#include "stackmerge/view/view.h"

// A pattern is found in a name, in any letter case, as it stands or as a regular expression. So a
// name that is pasted finds itself. One that begins with '[' is only text, or "[other]" would find any name
// with an e in it.
struct pattern {
    const char *text;
    bool excludes;
    bool is_range; // it finds only NVTX ranges, by their whole name, with or without the domain
};

struct patterns {
    const struct pattern *all;
    size_t count;
    enum view_kind frames; // whose names they see
};

// Whether the frame is a range that `name` stands for. A "#" in that fits any number.
bool pattern_names_range(const char *name, const struct frame *frame);
// Sets a flag for each stack that some sample has: whether the view shows it with a frame for every pattern
// that does not exclude, and with none for those that do. Returns 0, -ENOMEM, or -ELOOP for an expression
// that is past a limit. The caller frees `*chosen` in any case.
int patterns_choose(const struct profile *profile, struct patterns patterns, bool **chosen);

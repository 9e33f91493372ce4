// What the files that implement profile.h share.
#pragma once

#include "base/string_table.h"
#include "stackmerge/model/profile.h"

// A label set is a chain: its label with the last key, and the set of the others.
struct label_link {
    struct label label;
    uint64_t rest;
};

struct profile {
    struct string_table strings;
    struct table frames, stacks, label_sets, buckets, samples, points, processes, gpus;
    uint32_t sample_limit;
    uint32_t other_stacks[FRAME_KINDS];
    // Sums of absolute values. While these fit, no sum over any part of the profile can overflow.
    int64_t magnitudes[METRICS], duration_count, series_magnitudes[SERIES_KINDS], loss_total;
    int64_t losses[LOSSES];
    struct {
        int places;
        bool has_begun;
        bool is_full; // the sum has no room for more places
    } folded;
};

// The profile's own copy of the text, or NULL.
const char *profile_intern_text(struct profile *profile, const char *text);
// Empties the samples, points and buckets, and frees what they hold.
void profile_clear_values(struct profile *profile);

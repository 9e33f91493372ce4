// Which launches are recorded. Windows are runs of launches, not of time: a program runs slower in one, so by
// time it would hold too few of them. For the launching threads, except where noted.
#pragma once

#include "cupti/calls.h"
#include "plan.h"

struct pick {
    struct share share;
    uint16_t class;
    bool is_recorded; // otherwise any record of it is to be thrown away
    uint32_t hold;    // of the kinds, or 0
    uint32_t phase;   // of the kinds, as one that is not recorded began
};

// For the outermost call. Any but a launch is recorded. Pass it to picks_end when the call returns.
struct pick picks_make(const struct call *call);
void picks_end(struct pick *pick);
// Whether CUPTI may have made a record of one that is not recorded.
bool picks_may_have_record(const struct pick *pick);
// For something that is recorded at this moment and is no launch. For any thread.
struct share picks_share_now(void);

// These are for one thread at a time. NULL has every launch recorded, as at first.
void picks_follow(const struct plan *plan);
// Fills in the launches since the last call. Returns how many of them were left out.
uint64_t picks_take_counts(struct usage *usage);

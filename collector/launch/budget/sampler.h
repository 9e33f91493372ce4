// Which launches are recorded. Windows are runs of launches, not of time: a program runs slower in one, so by
// time it would hold too few of them. For the launching threads, except where noted.
#pragma once

#include "collector/launch/budget/plan.h"
#include "collector/launch/budget/stratified_draw.h"
#include "collector/sources/cupti/calls.h"

struct sampler_decision {
    struct sample_weight sampling;
    uint16_t class;
    bool is_recorded; // otherwise any record of it is to be thrown away
    uint32_t hold;    // of the kinds, or 0
    uint32_t phase;   // of the kinds, as one that is not recorded began
};

// One thread's. All zero to begin with.
struct thread_sampler {
    uint64_t number;
    struct stratum_position next;       // where each thread has windows of its own
    uint32_t launches, thread_switches; // that it has yet to report
    uint32_t batch;
};

// For the outermost call. Any but a launch is recorded. Pass it to sampler_end when the call returns.
struct sampler_decision sampler_decide(struct thread_sampler *sampler, const struct call *call);
void sampler_end(struct sampler_decision *decision);
// Whether CUPTI may have made a record of one that is not recorded.
bool sampler_may_have_record(const struct sampler_decision *decision);
// For something that is recorded at this moment and is no launch. For any thread.
struct sample_weight sampler_weight_now(void);

// Has the next launch recorded, and the gap before it count once. Returns whether that begins a new window:
// if so, the launch before it was not recorded. For any thread.
bool sampler_record_next(void);

// These are for one thread at a time. NULL has every launch recorded, as at first.
void sampler_follow(const struct plan *plan);
// Fills in the launches since the last call. Returns whether any was left to chance.
bool sampler_take_counts(struct usage *usage);

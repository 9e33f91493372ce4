// Which launches are recorded under a budget. A window is a run of consecutive launches that are recorded. It
// is not a span of time: a program runs slower in one, so by time it would hold too few of them. For the
// launching threads, except where noted.
//
// Threads that launch side by side have windows of their own: in a shared one they would overtake the thread
// that it slows. Records that CUPTI makes of other launches meanwhile are thrown away, and count only as
// cost.
#pragma once

#include "collector/launch/budget/plan.h"
#include "collector/launch/budget/stratified_draw.h"
#include "collector/launch/budget/trials.h"
#include "stackmerge/model/sample_weight.h"
#include "stackmerge/rules/call_role.h"

struct sampler_decision {
    struct sample_weight sampling;
    uint16_t class;
    bool is_recorded;     // otherwise any record of it is to be thrown away
    bool is_under_budget; // so records need be on only for some launches
    bool needs_record;    // it is recorded, or would otherwise overwrite the times of one that is
    // How many times its call counts. Recording slows a launch, so others are drawn to be timed.
    uint16_t call_weight;
};

// A product's kernels are drawn as one, since they share its count.
enum launch_part { LAUNCH_ALONE, LAUNCH_FIRST_OF_PRODUCT, LAUNCH_LATER_OF_PRODUCT };

// One thread's. All zero to begin with.
struct thread_sampler {
    uint64_t number;
    struct stratum_position next;       // where each thread has windows of its own
    uint32_t launches, thread_switches; // that it has yet to report
    uint32_t batch;
    enum launch_part part; // of the launch that is to be decided. The source sets it
    uint16_t product_weight;
    uint32_t products; // also yet to be reported
    struct trial trial;
};

static inline bool sampler_is_timed(const struct sampler_decision *decision) {
    return decision->is_recorded || decision->call_weight;
}

// For the outermost call. Any but a launch is recorded. `graph` is the one that it replays, or 0. Launches
// with one `class_key` are likely to take about as long; only a budget needs it.
struct sampler_decision sampler_decide(struct thread_sampler *sampler, enum call_role role, uintptr_t graph,
                                       uint64_t class_key);
bool sampler_has_budget(void);
// For the rest of the process every launch is recorded, whatever the plan.
void sampler_set_budget_aside(void);
bool sampler_budget_is_set_aside(void);
// Counts, as a cost, that so many kinds of record had to be switched on.
void sampler_note_switches(int count);
// For something that is recorded at this moment and is no launch. For any thread.
struct sample_weight sampler_weight_now(void);

// Has the next launch recorded, and the gap before it count once. Returns whether that begins a new window:
// if so, the launch before it was not recorded. For any thread.
bool sampler_record_next(void);

// These are for one thread at a time. NULL has every launch recorded, as at first.
void sampler_follow(const struct plan *plan);
// Fills in the launches since the last call. Returns whether any was subject to sampling.
bool sampler_take_counts(struct usage *usage);

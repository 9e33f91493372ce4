// Charges the gaps that a sweep finds to stacks, as METRIC_IDLE:
//
//     <the late launch>;[launch gap]
//     <the late launch>;[launch gap];[after a wait at <line>]
//     <the late launch>;[stall];[after <line>]
//     <the late launch>;[stall];[after a wait at <line>]
//     [start-up]
//
// Those are the samples' subjects. Below a stall may follow `[on the host];<the frames that ran>`. In a
// worker, [spill], [transfer] or [between tasks] may stand for those.
#pragma once

#include "stackmerge/timeline/sweep.h"
#include "stackmerge/view/view.h"

#define IDLE_LAUNCH_GAP "[launch gap]"
#define IDLE_STALL "[stall]"
#define IDLE_START_UP "[start-up]"
#define IDLE_QUEUED "[queued, waiting]"
#define IDLE_UNSAMPLED "[between windows]"
#define IDLE_NO_LATER_LAUNCH "[no later launch]"

// A gap this long is a stall.
#define STALL_NS INT64_C(1000000)

enum { MAX_STALL_PARTS = 512 };

// It begins where the one before it ends.
struct stall_part {
    uint32_t stack;
    int64_t end_ns;
};

struct idle {
    // May be NULL. Fills the parts of a stall, whose stacks lie below `stack`, and returns how many; 0 if it
    // knows none.
    size_t (*divide)(void *divider, const struct gap *gap, uint32_t stack,
                     struct stall_part parts[MAX_STALL_PARTS]);
    void *divider;
    struct profile *profile;
    struct view *view; // made when first needed
    struct table stacks;
};

void idle_init(struct idle *idle, struct profile *profile);
void idle_free(struct idle *idle);
// A sweep's `on_gap`, whose listener is a struct idle.
void idle_charge(void *listener, const struct gap *gap);
// For a stack that ends in a gap.
bool idle_is_stall(const struct profile *profile, uint32_t stack);
bool idle_is_named(const struct profile *profile, uint32_t subject, const char *name);
// Whether it is the gap before a GPU's first operation, or after its last.
bool idle_is_at_an_end(const struct profile *profile, uint32_t subject);
// For a sample's whole stack: whether a worker had no task on any thread.
bool idle_is_between_tasks(const struct profile *profile, uint32_t stack);

// Keeps the process to its budget: counts what each round has used, and has the launching threads follow the
// plan that comes of it. For the collector thread, except where noted.
#pragma once

#include "collector/launch/budget/plan.h"
#include "collector/launch/events.h"
#include "collector/sources/operation.h"
#include "stackmerge/timeline/sweep.h"

// As a share of the time, or 0 for none. For the one thread that controls the collector thread, too.
void budget_meter_set_budget(double budget);
// With each record. A launch that is not known has NO_CLASS.
void budget_meter_count_record(const struct operation *operation, const struct launch *launch);
void budget_meter_count_event(const struct event *event);

struct metered_round {
    uint16_t weight; // at least one in so many of its launches was recorded
    // It had no launch, and the latest before it was not recorded. The gap that ends with the next launch is
    // then taken to begin with this round, or long pauses would mostly be missed.
    bool begins_gap;
    struct overhead paid; // 0 without a budget
    struct gap_costs gap_costs;
};

// At that time by the clock of recorded time.
struct metered_round budget_meter_end_round(int64_t recorded_ns);

#include "collector/control/budget_meter.h"

#include "base/clock.h"
#include "collector/host/warn.h"
#include "collector/launch/budget/classes.h"
#include "collector/launch/budget/sampler.h"
#include "collector/launch/memory_events.h"

#include <pthread.h>

#define MIN_SILENCE_NS (50.0 * MILLISECOND)
#define BLOCKED_NS 30000 // a launch that takes so long has waited for room
#define PATIENCE_NS (3.0 * SECOND)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool has_budget;
static struct planner planner;
static struct plan plan;

static struct usage round_so_far;
static int64_t round_began_ns;

void budget_meter_set_budget(double budget) {
    pthread_mutex_lock(&lock);
    has_budget = budget > 0;
    if (has_budget)
        plan = planner_set_budget(&planner, budget);
    sampler_follow(has_budget ? &plan : NULL);
    pthread_mutex_unlock(&lock);
}

void budget_meter_count_record(const struct operation *operation, const struct launch *launch) {
    if (launch->class == NO_CLASS)
        return;
    round_so_far.records++;
    round_so_far.node_records += operation->graph != 0;
    // A blocking copy is over before its launch returns.
    round_so_far.awaited_records +=
        !operation->graph &&
        (!launch->queued_ns || (int64_t)operation->start_ns < launch->queued_ns + LAUNCH_LATENCY_NS);
    if (sample_weight_is_between_windows(launch->sampling) || !operation->start_ns ||
        operation->end_ns < operation->start_ns)
        return;
    int64_t duration_ns = (int64_t)((operation->end_ns - operation->start_ns) & INT64_MAX);
    round_so_far.gpu_ns += (double)duration_ns * launch->sampling.weight;
    round_so_far.nodes += operation->graph ? launch->sampling.weight : 0;
    static uint32_t latest_id; // the records of a replay mostly come together
    round_so_far.ended_launches += operation->correlation_id == latest_id ? 0 : launch->sampling.weight;
    latest_id = operation->correlation_id;
    classes_note_duration(launch->class, duration_ns);
}

void budget_meter_count_event(const struct event *event) {
    bool is_call = event->kind == EVENT_CALL;
    bool has_pool_stack = event->kind == EVENT_POOL_ALLOCATE && event->site.stack != SMALL_ALLOCATION &&
                          event->site.stack != PAUSED_ALLOCATION;
    if (event->kind == EVENT_RANGE || has_pool_stack || (is_call && !call_role_queues_work(event->role)))
        round_so_far.other_events++;
    else if (event->kind == EVENT_POOL_ALLOCATE || event->kind == EVENT_POOL_FREE)
        round_so_far.blocks++;
    round_so_far.timed_only +=
        is_call && call_role_queues_work(event->role) && sample_weight_is_between_windows(event->sampling);
    if (is_call && event->role == CALL_LAUNCH && event->call_weight &&
        event->end_ns - event->start_ns < BLOCKED_NS) {
        round_so_far.timed_launches += event->call_weight;
        round_so_far.launch_ns += (double)(event->end_ns - event->start_ns) * event->call_weight;
    }
}

// Once, and not for a burst.
static void warn_if_out_of_reach(const struct planner *seen, const struct usage *round) {
    static double over_ns;
    static bool warned;
    double fixed = planner_fixed_cost(seen);
    over_ns = fixed > seen->budget ? over_ns + (round->launches > 0 ? round->ns : 0) : 0;
    if (warned || (over_ns < PATIENCE_NS && !sampler_budget_is_set_aside()))
        return;
    warned = true;
    if (sampler_budget_is_set_aside()) {
        warn_user("the budget is set aside, and every launch is recorded: sampling can kill a graph with "
                  "conditional nodes");
        return;
    }
    warn_user(
        "the budget cannot be kept: at this rate of launches CUPTI costs roughly %.1f%% even between windows",
        100 * fixed);
}

struct metered_round budget_meter_end_round(int64_t recorded_ns) {
    struct usage round = round_so_far;
    round.ns = (double)(recorded_ns - round_began_ns);
    round_so_far = (struct usage){0};
    round_began_ns = recorded_ns;
    pthread_mutex_lock(&lock);
    bool was_sampled = sampler_take_counts(&round);
    bool was_silent =
        has_budget && !was_sampled && round.recorded_launches == 0 && round.ns >= MIN_SILENCE_NS;
    struct metered_round metered = {was_sampled ? plan.weight : 1,
                                    .begins_gap = was_silent && sampler_record_next()};
    for (struct trial_result result; trials_take(&result);)
        price_add(&planner.price, result);
    if (has_budget) {
        plan = planner_next(&planner, &round);
        sampler_follow(&plan);
        metered.paid = planner.paid;
        metered.gap_costs = (struct gap_costs){(int64_t)planner_gap_cost(&planner, false),
                                               (int64_t)planner_gap_cost(&planner, true)};
    }
    struct planner seen = has_budget ? planner : (struct planner){0};
    pthread_mutex_unlock(&lock);
    if (seen.budget > 0)
        warn_if_out_of_reach(&seen, &round);
    return metered;
}

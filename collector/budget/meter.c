#include "meter.h"

#include "classes.h"
#include "clock.h"
#include "cupti/kinds.h"
#include "picks.h"
#include "sweep.h"
#include "warn.h"

#include <pthread.h>

#define MIN_SILENCE_NS (50.0 * MILLISECOND)
#define PATIENCE_NS (3.0 * SECOND)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool has_budget;
static struct planner planner;
static struct plan plan;

static struct usage round_so_far;
static int64_t round_began_ns;

void meter_set_budget(double budget) {
    pthread_mutex_lock(&lock);
    has_budget = budget > 0;
    if (has_budget)
        plan = planner_set_budget(&planner, budget);
    picks_follow(has_budget ? &plan : NULL);
    pthread_mutex_unlock(&lock);
}

void meter_count_record(const struct operation *operation, const struct launch *launch) {
    if (launch->class == NO_CLASS)
        return;
    round_so_far.records++;
    round_so_far.node_records += operation->graph != 0;
    // A blocking copy is over before its launch returns.
    round_so_far.awaited_records +=
        !operation->graph &&
        (!launch->queued_ns || (int64_t)operation->start_ns < launch->queued_ns + LAUNCH_LATENCY_NS);
    if (share_is_between_windows(launch->share) || !operation->start_ns ||
        operation->end_ns < operation->start_ns)
        return;
    int64_t duration_ns = (int64_t)((operation->end_ns - operation->start_ns) & INT64_MAX);
    round_so_far.gpu_ns += (double)duration_ns * launch->share.weight;
    round_so_far.nodes += operation->graph ? launch->share.weight : 0;
    static uint32_t latest_id; // the records of a replay mostly come together
    round_so_far.ended_launches += operation->correlation_id == latest_id ? 0 : launch->share.weight;
    latest_id = operation->correlation_id;
    classes_note_duration(launch->class, duration_ns);
}

void meter_count_event(void) {
    round_so_far.other_events++;
}

// Once, and not for a burst.
static void warn_if_out_of_reach(const struct planner *seen, const struct usage *round) {
    static double over_ns;
    static bool warned;
    double standing = planner_standing_cost(seen);
    over_ns = standing > seen->budget ? over_ns + (round->launches > 0 ? round->ns : 0) : 0;
    if (warned || (over_ns < PATIENCE_NS && !kinds_are_kept_on()))
        return;
    warned = true;
    if (kinds_are_kept_on()) {
        warn_user("the budget is set aside, and every launch is recorded: sampling can kill a graph with "
                  "conditional nodes");
        return;
    }
    warn_user(
        "the budget cannot be kept: at this rate of launches CUPTI costs roughly %.1f%% even between windows",
        100 * standing);
}

struct metered_round meter_end_round(int64_t recorded_ns) {
    struct usage round = round_so_far;
    round.ns = (double)(recorded_ns - round_began_ns);
    round.switches = (double)kinds_take_switches();
    round_so_far = (struct usage){0};
    round_began_ns = recorded_ns;
    pthread_mutex_lock(&lock);
    bool was_sampled = picks_take_counts(&round);
    bool was_silent =
        has_budget && !was_sampled && round.recorded_launches == 0 && round.ns >= MIN_SILENCE_NS;
    struct metered_round metered = {was_sampled ? plan.weight : 1, was_silent && picks_record_next()};
    if (has_budget) {
        plan = planner_next(&planner, &round);
        picks_follow(&plan);
    }
    struct planner seen = has_budget ? planner : (struct planner){0};
    pthread_mutex_unlock(&lock);
    if (seen.budget > 0)
        warn_if_out_of_reach(&seen, &round);
    return metered;
}

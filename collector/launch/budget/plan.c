#include "collector/launch/budget/plan.h"

#include "collector/launch/budget/stratified_draw.h"

// Costs in nanoseconds. Those on the host hold up a job only as far as its GPU waits for the host.
#define GPU_A_RECORD 800.0
#define HOST_A_RECORD 2200.0
#define HOST_A_SWITCH 6000.0
#define HOST_A_TIMED_LAUNCH 1500.0
#define HOST_AN_EVENT 500.0
#define HOST_A_BLOCK 70.0
#define HOST_A_PRODUCT 350.0
// Once CUPTI has recorded anything, each launch and node pays even while records are off. No process can
// compare itself with one without CUPTI, so a launch's price is a share of its own time, which follows the
// host's speed. Within these limits it grows with the time between launches, in which a framework makes other
// CUDA calls and evicts CUPTI from the caches.
#define LEAST_STANDING_SHARE 0.2
#define MOST_STANDING_SHARE 0.7
#define STANDING_SHARE_OF_INTERVAL 0.11
#define HOST_A_LAUNCH 4500.0 // until one has been timed
#define STANDING_A_NODE 60.0

// All of the host's cost shows once the GPU awaits one launch in so many.
#define EXPOSURE 4.0
// Windows cost more than their launches: the launch before each, the switches, and the classes' own draws.
#define WINDOW_OVERHEAD 2.0
// For each percent of the budget. Neighbouring launches are alike, so more windows say more than longer ones.
#define WINDOWS_A_SECOND 500.0
// Threads that launch side by side would overtake one that a window slows, and so take more than their share
// of it. Threads that take turns share their windows, which then hold the gaps between the turns.
#define HANDOVERS_SIDE_BY_SIDE 0.03

#define MEMORY_NS (2.0 * SECOND)
#define MIN_RATE_NS (50.0 * MILLISECOND) // a shorter round says little of the rate
#define MAX_SAVED_NS (2.0 * SECOND)      // a burst may spend the budget of so long
#define REPAYMENT_NS (1.0 * SECOND)
#define REPAYMENT_LAUNCHES 30.0 // or one window of large graphs would swing the weight to its limit

enum { MIN_WINDOW = 4, MAX_WINDOW = LOTTERY_MAX_RUN, WEIGHT_OF_A_SURPRISE = 64 };

static double larger(double a, double b) {
    return a > b ? a : b;
}

static double smaller(double a, double b) {
    return a < b ? a : b;
}

static double within(double value, double low, double high) {
    return larger(low, smaller(value, high));
}

static void remember(struct usage *lately, const struct usage *round) {
    double kept = 1 - smaller(round->ns / MEMORY_NS, 1);
    *lately = (struct usage){larger(lately->ns * kept + round->ns, MEMORY_NS),
                             lately->launches * kept + round->launches,
                             lately->recorded_launches * kept + round->recorded_launches,
                             lately->switches * kept + round->switches,
                             lately->other_events * kept + round->other_events,
                             lately->thread_switches * kept + round->thread_switches,
                             lately->records * kept + round->records,
                             lately->node_records * kept + round->node_records,
                             lately->awaited_records * kept + round->awaited_records,
                             lately->gpu_ns * kept + round->gpu_ns,
                             lately->nodes * kept + round->nodes,
                             lately->ended_launches * kept + round->ended_launches,
                             lately->timed_launches * kept + round->timed_launches,
                             lately->launch_ns * kept + round->launch_ns,
                             lately->blocks * kept + round->blocks,
                             lately->products * kept + round->products,
                             lately->timed_only * kept + round->timed_only};
}

// Replays tell nothing of that, but a GPU that is seldom idle seldom waits for them.
static double exposure_of(const struct usage *usage) {
    double plain = usage->records - usage->node_records;
    return within(EXPOSURE * (plain >= 1 ? usage->awaited_records / plain : 1 - usage->gpu_ns / usage->ns), 0,
                  1);
}

static double cost_of_records(const struct usage *usage, double exposure) {
    return usage->records * GPU_A_RECORD + (usage->records - usage->node_records) * HOST_A_RECORD * exposure;
}

static double assumed_cost(const struct usage *usage, double exposure) {
    return cost_of_records(usage, exposure) + usage->switches * HOST_A_SWITCH * exposure;
}

// What recording costs, over what is assumed. Where the host is far ahead of the GPU, a trial sees only the
// host's part, which then costs the job nothing.
static double correction_of(const struct planner *planner) {
    const struct usage *lately = &planner->lately;
    if (lately->recorded_launches < 1 || lately->records < 1)
        return 1;
    double assumed_ns = assumed_cost(lately, 1) / lately->recorded_launches;
    return 1 + exposure_of(lately) * (price_with(&planner->price, assumed_ns) / assumed_ns - 1);
}

static double standing_cost(const struct usage *usage, const struct usage *lately) {
    double launch_ns =
        lately->timed_launches >= 1 ? lately->launch_ns / lately->timed_launches : HOST_A_LAUNCH;
    // Threads that launch side by side pay side by side, and most of their time is a wait for each other.
    double at_once = larger(lately->launches * launch_ns / lately->ns, 1);
    launch_ns = at_once > 1 ? smaller(launch_ns, HOST_A_LAUNCH) : launch_ns;
    double a_launch = within(STANDING_SHARE_OF_INTERVAL * lately->ns / larger(lately->launches, 1),
                             LEAST_STANDING_SHARE * launch_ns, MOST_STANDING_SHARE * launch_ns);
    double on_host = usage->launches * a_launch / at_once + usage->other_events * HOST_AN_EVENT +
                     usage->blocks * HOST_A_BLOCK + usage->products * HOST_A_PRODUCT;
    return on_host * exposure_of(lately) + usage->nodes * STANDING_A_NODE;
}

double planner_fixed_cost(const struct planner *planner) {
    return standing_cost(&planner->lately, &planner->lately) / planner->lately.ns;
}

double planner_gap_cost(const struct planner *planner, bool is_node) {
    return correction_of(planner) *
           (GPU_A_RECORD + (is_node ? 0 : HOST_A_RECORD * exposure_of(&planner->lately)));
}

// What recording may cost beyond the fixed overhead. Where that leaves little or nothing, no plan can keep to
// the budget, and a little more for a usable profile hardly shows.
static double spendable(const struct planner *planner) {
    double fixed = planner_fixed_cost(planner);
    return larger(planner->budget - fixed, smaller(planner->budget, fixed / 4));
}

// `latest_rate` is in launches a nanosecond.
static struct plan make_plan(const struct planner *planner, double latest_rate) {
    const struct usage *lately = &planner->lately;
    // Records come later than their launches, but each launch will have one.
    double price = larger(cost_of_records(lately, exposure_of(lately)) / larger(lately->recorded_launches, 1),
                          GPU_A_RECORD + HOST_A_RECORD * exposure_of(lately)) *
                   correction_of(planner);
    double spend = spendable(planner);
    double repayment_ns = larger(REPAYMENT_NS, REPAYMENT_LAUNCHES * price / spend);
    double allowed = larger(spend + planner->credit_ns / repayment_ns, spend / 4);
    double rate = lately->launches / lately->ns;
    bool fits = planner->credit_ns > price && rate * price <= allowed;
    // Unspent budget is a credit. A constant sampling weight gives the best estimates, so a burst is averaged
    // out while the credit covers one more round of it. Once it is overspent, sampling goes on at a low rate.
    if (latest_rate > rate && planner->credit_ns < (allowed * latest_rate / rate - spend) * ROUND_NS)
        rate = latest_rate;
    double weight =
        fits ? (double)WEIGHT_OF_A_SURPRISE : within(rate * price * WINDOW_OVERHEAD / allowed, 2, UINT16_MAX);
    double windows = WINDOWS_A_SECOND * larger(100 * planner->budget, 1);
    double mean_ns = lately->ended_launches > 0 ? lately->gpu_ns / lately->ended_launches : 0;
    return (struct plan){fits ? (uint32_t)(planner->credit_ns / price) : 0, (uint16_t)weight,
                         (uint8_t)within(rate * SECOND / weight / windows, MIN_WINDOW, MAX_WINDOW),
                         lately->thread_switches > HANDOVERS_SIDE_BY_SIDE * lately->launches,
                         (uint64_t)smaller(2 * weight * mean_ns, (double)INT64_MAX)};
}

struct plan planner_set_budget(struct planner *planner, double budget) {
    planner->credit_ns =
        planner->budget > 0 ? planner->credit_ns * budget / planner->budget : budget * MAX_SAVED_NS;
    planner->budget = budget;
    planner->lately.ns = larger(planner->lately.ns, MEMORY_NS);
    return make_plan(planner, 0);
}

struct plan planner_next(struct planner *planner, const struct usage *round) {
    remember(&planner->lately, round);
    price_age(&planner->price, round->ns);
    double spent_ns = assumed_cost(round, exposure_of(&planner->lately)) * correction_of(planner) +
                      round->timed_only * HOST_A_TIMED_LAUNCH * exposure_of(&planner->lately);
    planner->paid = (struct overhead){spent_ns, standing_cost(round, &planner->lately)};
    double most_ns = planner->budget * MAX_SAVED_NS;
    planner->credit_ns =
        within(planner->credit_ns + spendable(planner) * round->ns - spent_ns, -most_ns, most_ns);
    return make_plan(planner, round->launches / larger(round->ns, MIN_RATE_NS));
}

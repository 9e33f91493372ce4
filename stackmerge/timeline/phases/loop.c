#include "stackmerge/timeline/phases/loop.h"

#include "base/rounding.h"
#include "stackmerge/model/task_notes.h"
#include "stackmerge/timeline/phases/estimated_steps.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#define MIN_MODEL_SHARE 0.1   // of the recurring GPU time, for a model's calls to be what is counted
#define MIN_STEP_SHARE 0.1    // of all kernel time, that the steps must hold
#define MIN_SITE_SHARE 0.1    // of a unit's sites, that must agree on its count
#define MIN_OUTER_SHARE 0.02  // of the time, for less frequent work to mark the step
#define EVERYWHERE 0.85       // of the buckets
#define FIRST_STEPS_DRIFT 0.5 // only what is confined to the first steps has more
#define LEAST_MARGIN 0.02     // of an estimated step's time, however exact their count
#define LONGEST_INNER_NS (20 * MILLISECOND)

enum {
    WARM_UP_STEPS = 2,
    MAX_ACCUMULATED = 64,
    MAX_INNER_TURNS = 32,
    MAX_WAITING_TURNS = 8,
    MIN_PACED_BUCKETS = 4
};

// The anchor is the unit that steps are counted by.
struct search {
    struct lane *lane;
    uint32_t anchor_id;
    const struct tally *anchor;
    struct tally *sites; // a copy, by count
    size_t count;
    int64_t recurring_ns;
};

static struct tally *unit_at(const struct lane *lane, uint32_t id) {
    return table_row(&lane->units, id);
}

static bool is_recurring_work(const struct lane *lane, const struct lane_sample *at) {
    return at->subject == SUBJECT_WORK && at->unit != NO_ID && site_recurs(lane_site(lane, at));
}

// Copies do not count: loading the weights may take longer than all the steps.
static int choose_anchor(struct search *search) {
    const struct lane *lane = search->lane;
    int64_t *kernel_ns = calloc((size_t)lane->units.count + 1, sizeof *kernel_ns);
    if (!kernel_ns)
        return -ENOMEM;
    for (const struct lane_sample *at = lane->samples; at < lane->end; at++) {
        if (is_recurring_work(lane, at) && lane_site(lane, at)->kind == FRAME_KERNEL) {
            kernel_ns[at->unit] += lane_ns(lane, at);
            search->recurring_ns += lane_ns(lane, at);
        }
    }
    double best = 0;
    for (uint32_t id = 0; id < lane->units.count; id++) {
        double share = (double)kernel_ns[id] / (double)MAX(search->recurring_ns, 1);
        double score = share + (unit_at(lane, id)->in_model && share >= MIN_MODEL_SHARE);
        if (score > best) {
            best = score;
            search->anchor_id = id;
            search->anchor = unit_at(lane, id);
        }
    }
    free(kernel_ns);
    return 0;
}

// Within the bucket the anchor goes from `before` to `after`, as shares of its whole.
static void follow(struct tally *tally, int64_t start_ns, int64_t count, double before, double after) {
    if (after > before) {
        tally->shared_buckets += !tally->shared_buckets || tally->last_shared_ns != start_ns;
        tally->last_shared_ns = start_ns;
    }
    if (!count)
        return;
    tally->drift = MAX(tally->drift, before - (double)tally->seen / (double)tally->count);
    tally->seen += count;
    tally->drift = MAX(tally->drift, (double)tally->seen / (double)tally->count - after);
}

// Where the bucket of `first` ends. Adds the anchor's operations in it to `*done`.
static const struct lane_sample *pass_bucket(const struct search *search, const struct lane_sample *first,
                                             int64_t *done) {
    const struct lane *lane = search->lane;
    const struct lane_sample *at = first;
    for (; at < lane->end && at->start_ns == first->start_ns; at++)
        if (at->unit == search->anchor_id && is_recurring_work(lane, at))
            *done += lane_values(lane, at)->durations.count;
    return at;
}

static void measure_drift(const struct search *search) {
    const struct lane *lane = search->lane;
    int64_t done = 0;
    for (const struct lane_sample *at = lane->samples; at < lane->end;) {
        double before = (double)done / (double)search->anchor->count;
        const struct lane_sample *end = pass_bucket(search, at, &done);
        double after = (double)done / (double)search->anchor->count;
        for (; at < end; at++) {
            int64_t count = lane_values(lane, at)->durations.count;
            if (at->site != NO_ID)
                follow(lane_site(lane, at), at->start_ns, count, before, after);
            if (is_recurring_work(lane, at))
                follow(lane_unit(lane, at), at->start_ns, count, before, after);
        }
    }
}

// Sets their margins. What chance explains of an estimate's drift is none.
static void allow_for_chance(const struct search *search, const struct table *tallies) {
    for (uint32_t id = 0; id < tallies->count; id++) {
        struct tally *tally = table_row(tallies, id);
        tally->margin = tally->variance > 0 ? square_root(9 * tally->variance) : 0;
    }
    double anchors = (double)search->anchor->margin / (double)search->anchor->count;
    for (uint32_t id = 0; id < tallies->count; id++) {
        struct tally *tally = table_row(tallies, id);
        double own = (double)tally->margin / (double)MAX(tally->count, 1);
        tally->drift = MAX(tally->drift - (own + anchors) * 2 / 3, 0);
    }
}

// Whether it is never more than `slack` turns away, and a little more in a long run, where chance adds up.
static bool keeps_pace(const struct tally *tally, int64_t turns, double slack) {
    double excess = tally->drift * (double)turns - slack;
    return excess <= 0 || 16 * excess * excess <= (double)turns;
}

// A site that runs several times in a row, as a layer's does, drifts by that many. Of a rough estimate
// nothing can be told.
static bool runs_singly(const struct tally *site) {
    return site->count > 0 && site->margin <= site->count / 4 && keeps_pace(site, site->count, 1.3);
}

static bool is_everywhere(const struct search *search, const struct tally *tally) {
    return tally->shared_buckets >= EVERYWHERE * search->anchor->shared_buckets;
}

static bool is_near(double count, int64_t to) {
    double slack = MAX(to >= 2 * (int64_t)MIN_REPEATS, (double)to / 30);
    return count >= (double)to - slack && count <= (double)to + slack;
}

// How many times `part` goes into `count`, or 0 if not evenly.
static int64_t times_in(int64_t count, int64_t part) {
    int64_t times = count / part + (count % part > part / 2);
    return times && is_near((double)count / (double)times, part) ? times : 0;
}

struct agreement {
    size_t sites;
    int64_t ns;
    int64_t count; // the median
};

typedef bool site_test(const struct search *search, const struct tally *site);

// Of the sites from `*first` on that pass the test and have about its count. Moves on to the next count.
static struct agreement agree(const struct search *search, size_t *first, site_test *test) {
    const struct tally *lowest = &search->sites[*first];
    const struct tally *end = lowest;
    struct agreement found = {0};
    for (; end < search->sites + search->count && is_near((double)end->count, lowest->count); end++) {
        *first += end->count == lowest->count;
        if (test(search, end)) {
            found.sites++;
            found.ns += end->ns;
        }
    }
    for (size_t left = found.sites / 2 + 1; left && lowest < end; lowest++) {
        left -= test(search, lowest);
        found.count = lowest->count;
    }
    return found;
}

static bool is_anchors_kernel(const struct search *search, const struct tally *site) {
    // With so few calls of a model, its layers would pass for steps.
    return site->unit == search->anchor_id && site->kind == FRAME_KERNEL &&
           (site_recurs(site) || site->in_model);
}

static bool is_anchors_single(const struct search *search, const struct tally *site) {
    return is_anchors_kernel(search, site) && runs_singly(site);
}

static bool is_models_kernel(const struct search *search, const struct tally *site) {
    return search->anchor->in_model && site->in_model && site->kind == FRAME_KERNEL && site_recurs(site);
}

static bool is_models_single(const struct search *search, const struct tally *site) {
    return is_models_kernel(search, site) && runs_singly(site);
}

// The lowest count that enough of its kernels agree on, or else that of its longest. A backward pass may have
// few that run once, so the model's other calls can bear them out.
static int64_t count_anchor_runs(const struct search *search) {
    size_t own = 0;
    size_t models = 0;
    const struct tally *longest = NULL;
    for (const struct tally *site = search->sites; site < search->sites + search->count; site++) {
        own += is_anchors_kernel(search, site) && site_recurs(site);
        models += is_models_kernel(search, site);
        if (is_anchors_single(search, site) && (!longest || site->ns > longest->ns))
            longest = site;
    }
    for (size_t at = 0; at < search->count;) {
        size_t others = agree(search, &(size_t){at}, is_models_single).sites;
        struct agreement found = agree(search, &at, is_anchors_single);
        bool is_agreed = (double)found.sites >= MIN_SITE_SHARE * (double)own ||
                         (others && (double)others >= MIN_SITE_SHARE * (double)models);
        if (found.sites && is_agreed && (found.count >= MIN_REPEATS || found.ns >= search->anchor->ns / 100))
            return found.count;
    }
    return longest ? longest->count : 0;
}

// The first token of a text takes another path through the model, so the rest of a step may run more often.
static int64_t most_common_near(const struct search *search, int64_t runs) {
    int64_t best = runs;
    for (size_t at = 0, alike = 0, most = 0; at < search->count; at++) {
        const struct tally *site = &search->sites[at];
        alike = (at && site[-1].count == site->count ? alike : 0) +
                (site->kind == FRAME_KERNEL && runs_singly(site));
        if (alike && alike >= most && is_near((double)site->count, runs)) {
            most = alike;
            best = site->count;
        }
    }
    return best;
}

// With gradient accumulation, the most steps that all of the optimizer's kernels are a multiple of.
static int64_t count_optimizer_steps(const struct search *search, int64_t runs) {
    for (int64_t accumulated = 1; accumulated <= MAX_ACCUMULATED && runs / accumulated >= MIN_REPEATS;
         accumulated++) {
        int64_t steps = (runs + accumulated / 2) / accumulated;
        bool all_fit = true;
        int64_t exact = steps;
        for (const struct tally *site = search->sites; site < search->sites + search->count; site++) {
            if (!site->in_optimizer || site->kind != FRAME_KERNEL || !site_recurs(site) ||
                site->drift > FIRST_STEPS_DRIFT)
                continue;
            int64_t times = times_in(site->count, steps);
            all_fit = all_fit && times;
            exact = times == 1 && accumulated > 1 ? site->count : exact;
        }
        if (all_fit)
            return exact;
    }
    return runs;
}

static bool is_single_operation(const struct search *search, const struct tally *site) {
    (void)search;
    return frame_kind_is_operation(site->kind) && site_recurs(site) && runs_singly(site);
}

static bool is_single_break(const struct search *search, const struct tally *site) {
    return site->count >= MIN_REPEATS - site->is_stall && runs_singly(site) &&
           (site->is_wait ||
            (site->is_stall && (double)site->ns >= MIN_OUTER_SHARE * (double)search->recurring_ns));
}

// Without a model to go by, the anchor may lie in an inner loop. Then the step is marked by other work that
// runs once in several of its turns, or else, if those are short, by a stall or a wait for the GPU.
static int64_t count_outer_turns(const struct search *search, int64_t runs) {
    bool breaks_each_turn = false;
    int64_t by_breaks = runs;
    for (const struct tally *site = search->sites; site < search->sites + search->count; site++) {
        if (!is_single_break(search, site))
            continue;
        int64_t count =
            site->count + (site->is_stall && runs % (site->count + 1) == 0); // none before the first
        int64_t turns = times_in(runs, count);
        breaks_each_turn = breaks_each_turn || turns == 1;
        if (turns > 1 && (turns <= MAX_INNER_TURNS || is_everywhere(search, site)))
            by_breaks = count;
    }
    for (size_t at = 0; at < search->count;) {
        const struct tally *site = &search->sites[at];
        struct agreement found = agree(search, &at, is_single_operation);
        int64_t turns = found.sites ? times_in(runs, found.count) : 0;
        bool is_step = breaks_each_turn ? turns <= MAX_WAITING_TURNS
                                        : turns <= MAX_INNER_TURNS || is_everywhere(search, site);
        if (turns > 1 && is_step && (double)found.ns >= MIN_OUTER_SHARE * (double)search->recurring_ns)
            return found.count;
    }
    return breaks_each_turn || search->recurring_ns / runs >= LONGEST_INNER_NS ? runs : by_breaks;
}

// A unit that does more in some steps than in others, as a solver does, is still in every bucket.
static void mark_units(const struct search *search, int64_t steps, double margin) {
    struct lane *lane = search->lane;
    struct loop loop = {steps, search->anchor->first_ns, search->anchor->first_ns, search->anchor->last_ns,
                        margin};
    for (uint32_t id = 0; id < lane->units.count; id++) {
        struct tally *unit = unit_at(lane, id);
        bool is_frequent = unit->count + MIN(unit->margin, unit->count) >= steps - steps / 10 - WARM_UP_STEPS;
        unit->in_step = is_frequent && (keeps_pace(unit, steps, 2.5) || is_everywhere(search, unit));
        if (unit->in_step && keeps_pace(unit, steps, 2.5)) {
            loop.first_ns = MIN(loop.first_ns, unit->first_ns);
            loop.last_ns = MAX(loop.last_ns, unit->last_ns);
        }
    }
    int64_t done = 0;
    for (const struct lane_sample *at = lane->samples;
         at < lane->end && done <= search->anchor->count / steps; at = pass_bucket(search, at, &done))
        loop.warm_ns = at->start_ns;
    // A first step that tunes its kernels launches more than the others.
    for (const struct tally *site = search->sites; site < search->sites + search->count; site++)
        if (site->kind == FRAME_KERNEL && margin <= 0 && is_near((double)site->count, steps) &&
            runs_singly(site))
            loop.warm_ns = MAX(loop.warm_ns, site->first_ns);
    int64_t all_ns = 0;
    int64_t in_step_ns = 0;
    for (const struct lane_sample *at = lane->samples; at < lane->end; at++) {
        if (at->site != NO_ID && lane_site(lane, at)->kind == FRAME_KERNEL) {
            all_ns += lane_ns(lane, at);
            in_step_ns += lane_in_step(lane, at) ? lane_ns(lane, at) : 0;
        }
    }
    if ((double)in_step_ns >= MIN_STEP_SHARE * (double)all_ns)
        lane->loop = loop;
}

static int by_count(const void *left, const void *right) {
    const struct tally *a = left;
    const struct tally *b = right;
    return a->count != b->count ? (a->count < b->count ? -1 : 1) : (a->ns < b->ns) - (a->ns > b->ns);
}

// The tasks of Dask and Ray are no steps.
static bool runs_tasks(const struct search *search) {
    const struct lane *lane = search->lane;
    for (const struct lane_sample *at = lane->samples; at < lane->end && !search->anchor->in_model; at++)
        if (at->unit == search->anchor_id &&
            profile_label_value(lane->profile, lane_values(lane, at)->labels, TASK_KEY))
            return true;
    return false;
}

static int64_t count_steps(const struct search *search) {
    int64_t runs = count_anchor_runs(search);
    if (runs >= MIN_REPEATS)
        runs =
            search->anchor->in_model ? count_optimizer_steps(search, runs) : count_outer_turns(search, runs);
    return runs >= MIN_REPEATS ? most_common_near(search, runs) : 0;
}

static struct estimated_count estimate_steps(const struct search *search) {
    int64_t updates = search->anchor->in_model ? estimated_updates(search->lane, search->anchor) : 0;
    if (updates)
        return (struct estimated_count){updates, 0};
    struct estimated_count runs = estimated_runs(search->sites, search->count, search->anchor_id);
    if (runs.count < MIN_REPEATS)
        return (struct estimated_count){0};
    struct estimated_count steps = estimated_to_exact(search->lane, search->anchor, runs);
    int64_t inner = steps.count ? steps.count : runs.count;
    // In fewer buckets, what only sets the job up seems to keep pace with it.
    bool may_be_inner = !search->anchor->in_model && search->anchor->shared_buckets >= MIN_PACED_BUCKETS;
    runs.count = may_be_inner ? count_outer_turns(search, inner) : inner;
    return runs.count == inner ? steps : estimated_to_exact(search->lane, search->anchor, runs);
}

static bool is_sampled(const struct search *search) {
    const struct lane *lane = search->lane;
    for (const struct lane_sample *at = lane->samples; at < lane->end; at++)
        if (at->unit == search->anchor_id &&
            profile_bucket(lane->profile, lane_values(lane, at)->bucket)->coverage < 1)
            return true;
    return false;
}

int loop_find(struct lane *lane) {
    struct search search = {lane, .count = lane->sites.count};
    int result = choose_anchor(&search);
    if (result < 0 || !search.anchor || runs_tasks(&search))
        return result;
    bool is_estimate = is_sampled(&search);
    if (is_estimate && !profile_has_metric(lane->profile, METRIC_COUNT_VARIANCE))
        return 0;
    measure_drift(&search);
    allow_for_chance(&search, &lane->units); // first, since the anchor is one
    allow_for_chance(&search, &lane->sites);
    search.sites = calloc(search.count + 1, sizeof *search.sites);
    if (!search.sites)
        return -ENOMEM;
    for (uint32_t id = 0; id < search.count; id++)
        search.sites[id] = *(const struct tally *)table_row(&lane->sites, id);
    qsort(search.sites, search.count, sizeof *search.sites, by_count);
    struct estimated_count steps =
        is_estimate ? estimate_steps(&search) : (struct estimated_count){count_steps(&search), 0};
    if (steps.count >= MIN_REPEATS)
        mark_units(&search, steps.count, is_estimate ? MAX(steps.margin, LEAST_MARGIN) : 0);
    free(search.sites);
    return 0;
}

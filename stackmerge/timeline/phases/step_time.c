#include "stackmerge/timeline/phases/step_time.h"

#include "base/rounding.h"
#include "stackmerge/timeline/idle.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

// A stall this long that comes in few steps, as a checkpoint's does, lies between steps.
#define LONG_STALL_NS (100 * MILLISECOND)

// For estimates: how many stretches, of how many steps at least, and how much slower one with a pause is.
#define CLOCKED_STRETCHES 9.0
#define MIN_CLOCKED_STEPS 4.0
#define PAUSED_PACE 3.0
// As in a box plot: times the interquartile range over the root of the count, it is a median's 95% margin.
#define NOTCH 1.58
#define MARGIN_OF_FEW_STRETCHES 0.1 // one or two say little of the spread

enum { RARE = 10 };

struct site_time {
    double ns, count;
};

struct stretch {
    double actual_ns, expected_ns;
};

struct step_time {
    double median_ns, mean_ns, margin_ns;
};

struct timer {
    const struct lane *lane;
    double overlap;
    struct site_time *sites;
    struct stretch *stretches;
};

static double steady_ns(const struct timer *timer, const struct lane_sample *at) {
    bool is_work = at->subject == SUBJECT_WORK;
    if (at->phase != PHASE_STEADY || !(is_work || at->subject == SUBJECT_GAP))
        return 0;
    return (double)(lane_ns(timer->lane, at) - at->long_ns) / (is_work ? timer->overlap : 1);
}

static bool is_in_step(const struct lane *lane, const struct lane_sample *at) {
    const struct tally *site = lane_site(lane, at);
    return site && lane_in_step(lane, at) &&
           !(site->is_stall && site->count < lane->loop.steps / RARE &&
             site->ns > site->count * LONG_STALL_NS);
}

static int by_pace(const void *left, const void *right) {
    const struct stretch *a = left;
    const struct stretch *b = right;
    double difference = a->actual_ns * b->expected_ns - b->actual_ns * a->expected_ns;
    return (difference > 0) - (difference < 0);
}

// The median over stretches of at least a step, as a factor of the mean.
static double median_pace(const struct timer *timer, double mean_ns, bool with_gaps) {
    const struct lane *lane = timer->lane;
    struct stretch *last = timer->stretches;
    *last = (struct stretch){0};
    double left_ns = 0;
    for (const struct lane_sample *at = lane->samples; at < lane->end; at++) {
        if (last->expected_ns >= mean_ns && at > lane->samples && at->start_ns != at[-1].start_ns)
            *++last = (struct stretch){0};
        const struct durations *durations = &lane_values(lane, at)->durations;
        if (!durations->count || at->phase != PHASE_STEADY || at->long_bin < DURATION_BINS ||
            !is_in_step(lane, at) ||
            !(at->subject == SUBJECT_WORK || (with_gaps && at->subject == SUBJECT_GAP)))
            continue;
        double count = (double)durations->count;
        double ns = steady_ns(timer, at);
        if (at->subject == SUBJECT_GAP) // its time may lie in other buckets and stacks
            ns = MIN(MAX(ns, (double)durations->max + (count - 1) * (double)durations->min),
                     (double)durations->min + (count - 1) * (double)durations->max);
        double expected_ns = count * timer->sites[at->site].ns / timer->sites[at->site].count;
        last->actual_ns += ns;
        last->expected_ns += expected_ns;
        left_ns += expected_ns / 2;
    }
    last += last->expected_ns > 0;
    qsort(timer->stretches, (size_t)(last - timer->stretches), sizeof *last, by_pace);
    for (const struct stretch *at = timer->stretches; at < last; at++)
        if ((left_ns -= at->expected_ns) <= 0)
            return at->actual_ns / at->expected_ns;
    return 1;
}

// Estimates of work and gaps do not add up to the time that passed, but those of the number of launches are
// close. So a stretch is timed by the clock, less what is no step's, and expects one nanosecond a step.
static void add_to_stretch(struct stretch *stretch, const struct lane *lane, const struct lane_sample *at,
                           double operations) {
    const struct sample *sample = lane_values(lane, at);
    bool is_step = at->phase == PHASE_STEADY && (is_in_step(lane, at) || !lane->places[sample->subject].unit);
    if (at->subject == SUBJECT_WORK && is_step)
        stretch->expected_ns += (double)sample->durations.count / operations * (double)lane->loop.steps;
    if (at->subject == SUBJECT_WORK || at->subject == SUBJECT_GAP)
        stretch->actual_ns -= (double)(is_step ? at->long_ns : lane_ns(lane, at));
}

// For a history so coarse that no bucket lies wholly within the loop.
static struct stretch clock_whole_lane(const struct lane *lane, double operations) {
    struct stretch whole = {(double)lane->use.span_ns, 0};
    for (const struct lane_sample *at = lane->samples; at < lane->end; at++)
        if (!idle_is_at_an_end(lane->profile, lane_values(lane, at)->subject))
            add_to_stretch(&whole, lane, at, operations);
    return whole;
}

// Returns their end.
static struct stretch *clock_stretches(const struct timer *timer, double operations) {
    const struct lane *lane = timer->lane;
    double steps = (double)lane->loop.steps;
    struct stretch *last = timer->stretches;
    *last = (struct stretch){0};
    for (const struct lane_sample *at = lane->samples; at < lane->end && at->start_ns < lane->loop.last_ns;
         at++) {
        if (at->start_ns <= lane->loop.warm_ns)
            continue;
        add_to_stretch(last, lane, at, operations);
        // A sample follows, that of the loop's last bucket if no other.
        last->actual_ns += (double)(at[1].start_ns - at->start_ns);
        if (at[1].start_ns != at->start_ns &&
            last->expected_ns >= MAX(steps / CLOCKED_STRETCHES, MIN_CLOCKED_STEPS))
            *++last = (struct stretch){0};
    }
    return last + (last == timer->stretches && last->expected_ns >= MIN_CLOCKED_STEPS);
}

static double step_ns(const struct stretch *stretch) {
    return stretch->expected_ns > 0 ? MAX(stretch->actual_ns, 0) / stretch->expected_ns : 0;
}

// Where the whole lane is clocked, any of a step's idle time may be start-up's.
static struct step_time time_by_clock(const struct timer *timer, double operations, double busy_ns) {
    const struct stretch *end = clock_stretches(timer, operations);
    size_t count = (size_t)(end - timer->stretches);
    if (!count) {
        struct stretch whole = clock_whole_lane(timer->lane, operations);
        return (struct step_time){step_ns(&whole), step_ns(&whole), MAX(step_ns(&whole) - busy_ns, 0)};
    }
    qsort(timer->stretches, count, sizeof *end, by_pace);
    double median_ns = step_ns(&timer->stretches[count / 2]);
    struct stretch all = {0};
    for (const struct stretch *at = timer->stretches; at < end; at++)
        if (at->actual_ns <= PAUSED_PACE * median_ns * at->expected_ns)
            all = (struct stretch){all.actual_ns + at->actual_ns, all.expected_ns + at->expected_ns};
    double quartiles_ns = step_ns(end - 1 - count / 4) - step_ns(&timer->stretches[count / 4]);
    double margin_ns = (double)square_root(NOTCH * NOTCH * quartiles_ns * quartiles_ns / (double)count);
    return (struct step_time){median_ns, step_ns(&all),
                              MAX(margin_ns, count < 3 ? median_ns * MARGIN_OF_FEW_STRETCHES : 0)};
}

int step_time_measure(const struct lane *lane, double overlap, struct steps *steps) {
    struct timer timer = {lane, overlap, calloc((size_t)lane->sites.count + 1, sizeof *timer.sites),
                          calloc((size_t)(lane->end - lane->samples) + 1, sizeof *timer.stretches)};
    int result = timer.sites && timer.stretches ? 0 : -ENOMEM;
    double between_ns = 0;
    double queued_ns = 0;
    double operations[2] = {0}; // between steps, and in them
    for (const struct lane_sample *at = lane->samples; at < lane->end && result == 0; at++) {
        double ns = steady_ns(&timer, at);
        double count = at->phase == PHASE_STEADY ? (double)lane_values(lane, at)->durations.count : 0;
        operations[is_in_step(lane, at)] += at->subject == SUBJECT_WORK ? count : 0;
        if (is_in_step(lane, at)) {
            timer.sites[at->site].ns += ns;
            timer.sites[at->site].count += count;
        } else if (at->subject == SUBJECT_GAP && !lane->places[lane_values(lane, at)->subject].unit) {
            queued_ns += ns;
        } else {
            between_ns += ns;
        }
    }
    double count = (double)lane->loop.steps;
    double busy_ns = 0;
    double mean_ns = queued_ns * operations[true] / MAX(operations[false] + operations[true], 1) / count;
    for (uint32_t id = 0; id < lane->sites.count && result == 0; id++) {
        const struct tally *site = table_row(&lane->sites, id);
        // There is no gap before the first step.
        double ns =
            timer.sites[id].ns / (site->is_stall && timer.sites[id].count == count - 1 ? count - 1 : count);
        mean_ns += ns;
        busy_ns += frame_kind_is_operation(site->kind) ? ns : 0;
    }
    if (result == 0) {
        busy_ns *= median_pace(&timer, busy_ns, false);
        struct step_time time =
            lane->loop.margin > 0
                ? time_by_clock(&timer, MAX(operations[true], 1), busy_ns)
                : (struct step_time){mean_ns * median_pace(&timer, mean_ns, true), mean_ns, 0};
        *steps = (struct steps){lane->loop.steps,
                                rounded(time.median_ns),
                                rounded(MIN(busy_ns, time.median_ns)),
                                rounded(time.mean_ns),
                                rounded(between_ns),
                                lane->loop.steps,
                                rounded(MAX(time.median_ns * lane->loop.margin, time.margin_ns))};
    }
    free(timer.sites);
    free(timer.stretches);
    return result;
}

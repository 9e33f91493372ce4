// Gives each sample its phase, lane by lane.
#include "stackmerge/timeline/phases/phases.h"

#include "stackmerge/timeline/idle.h"
#include "stackmerge/timeline/phases/long_stalls.h"
#include "stackmerge/timeline/phases/loop.h"
#include "stackmerge/timeline/phases/phase_copy.h"
#include "stackmerge/timeline/phases/step_time.h"
#include "stackmerge/timeline/phases/unfinished.h"
#include "stackmerge/timeline/phases/unsampled.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

// What is shorter is a single launch in a loop.
#define SHORTEST_STEP_NS (MILLISECOND / 10)
// Setting a model up on the GPU, layer by layer, stalls for less.
#define SHORTEST_STARVING_NS SECOND

static bool is_gap(const struct lane *lane, const struct lane_sample *at, const char *name) {
    return idle_is_named(lane->profile, lane_values(lane, at)->subject, name);
}

// At either end of the loop, what does not go on through it is set aside.
static enum phase phase_by_time(const struct lane *lane, const struct lane_sample *at) {
    const struct loop *loop = &lane->loop;
    const struct tally *site = lane_site(lane, at);
    if (!loop->steps || at->start_ns < loop->first_ns)
        return loop->steps ? PHASE_START_UP : PHASE_STEADY;
    // In so short a loop, time cannot tell them from it.
    if (loop->warm_ns >= loop->last_ns && at->start_ns <= loop->last_ns)
        return PHASE_STEADY;
    bool is_rare = site->count < MIN_REPEATS - at->is_stall;
    if (at->start_ns <= loop->warm_ns && (is_rare || site->last_ns <= loop->warm_ns))
        return PHASE_START_UP;
    bool is_after =
        at->start_ns > loop->last_ns || (at->start_ns == loop->last_ns && !lane_in_step(lane, at));
    return is_after && (is_rare || site->first_ns >= loop->last_ns) ? PHASE_TEARDOWN : PHASE_STEADY;
}

// Weights are loaded and saved by loops too, but those do little besides copying.
static bool is_of_computing_loop(const struct tally *site) {
    return site_recurs(site) && site->computing_ns >= site->ns / 2;
}

// A model stalls within itself while it warms up, as when it plans a kernel for each new shape. The steps
// then launch from the same lines.
static bool is_warming_up(const struct lane *lane, const struct lane_sample *at, const bool *is_steady_line) {
    const struct stack_place *place = &lane->places[lane_values(lane, at)->stack];
    return at->phase == PHASE_START_UP && place->in_model && is_steady_line[place->last_line] &&
           (!place->host_line || place->host_line == place->launch_line);
}

// A second loop of some weight is no start-up or teardown: one that the host or its copies starve has little
// kernel time, but lasts long. Nor is a job that only compiles set aside whole.
static int keep_heavy_ends(const struct lane *lane) {
    bool *is_steady_line = calloc(profile_sizes(lane->profile).frames, sizeof *is_steady_line);
    if (!is_steady_line)
        return -ENOMEM;
    bool has_steady_work = false;
    for (const struct lane_sample *at = lane->samples; at < lane->end; at++)
        if (at->subject == SUBJECT_WORK && at->phase == PHASE_STEADY)
            has_steady_work = is_steady_line[lane->places[lane_values(lane, at)->subject].last_line] = true;
    int64_t kernel_ns[PHASES] = {0};
    int64_t starved_ns[PHASES] = {0};
    for (const struct lane_sample *at = lane->samples; at < lane->end; at++) {
        const struct tally *site = lane_site(lane, at);
        if (!(at->phase == PHASE_STEADY ? site_recurs(site) : is_of_computing_loop(site)))
            continue;
        if (site->kind == FRAME_KERNEL)
            kernel_ns[at->phase] += lane_ns(lane, at);
        else if (at->subject == SUBJECT_WORK || (at->is_stall && !is_warming_up(lane, at, is_steady_line)))
            starved_ns[at->phase] += lane_ns(lane, at) - at->long_ns;
    }
    free(is_steady_line);
    int64_t steady_ns = kernel_ns[PHASE_STEADY] + starved_ns[PHASE_STEADY];
    for (struct lane_sample *at = lane->samples; at < lane->end; at++) {
        const struct tally *site = lane_site(lane, at);
        bool is_heavy = kernel_ns[at->phase] > kernel_ns[PHASE_STEADY] / 2 ||
                        starved_ns[at->phase] > MAX(steady_ns / 2, SHORTEST_STARVING_NS);
        if (site ? is_heavy && is_of_computing_loop(site) : at->subject == SUBJECT_WORK && !has_steady_work)
            at->phase = PHASE_STEADY;
    }
    return 0;
}

// A gap in which the launch was already queued has no stack, so it goes with most of its bucket's work.
static void place_queued_gaps(const struct lane *lane) {
    for (struct lane_sample *first = lane->samples, *end = first; first < lane->end; first = end) {
        int64_t counts[PHASES] = {0};
        enum phase most = PHASE_STEADY;
        for (; end < lane->end && end->start_ns == first->start_ns; end++)
            counts[end->phase] += lane_values(lane, end)->values[METRIC_COUNT];
        for (enum phase phase = 0; phase < PHASES; phase++)
            most = counts[phase] > counts[most] ? phase : most;
        for (struct lane_sample *at = first; at < end; at++)
            at->phase = counts[most] && is_gap(lane, at, IDLE_QUEUED) ? most : at->phase;
    }
}

static int place_samples(struct lane *lane) {
    const struct loop *loop = &lane->loop;
    for (struct lane_sample *at = lane->samples; at < lane->end; at++) {
        at->phase = at->site == NO_ID ? PHASE_COMPILATION : PHASE_STEADY;
        at->long_phase = PHASE_STEADY;
        at->long_bin = DURATION_BINS;
        at->long_ns = 0;
    }
    if (long_stalls_find(lane) < 0)
        return -ENOMEM;
    for (struct lane_sample *at = lane->samples; at < lane->end; at++) {
        if (at->phase == PHASE_STEADY)
            at->phase = is_gap(lane, at, IDLE_START_UP)          ? PHASE_START_UP
                        : is_gap(lane, at, IDLE_NO_LATER_LAUNCH) ? PHASE_TEARDOWN
                                                                 : phase_by_time(lane, at);
        else if (loop->steps && at->start_ns > loop->warm_ns && at->start_ns <= loop->last_ns)
            at->phase = PHASE_RECOMPILATION;
    }
    if (keep_heavy_ends(lane) < 0)
        return -ENOMEM;
    place_queued_gaps(lane);
    return 0;
}

// Without its busy time, as in a part that is chosen by thread, a lane is not whole and has no steps.
static int judge_lane(struct lane *lane, struct steps *steps) {
    int64_t busy_ns = lane->use.busy_ns;
    int64_t gpu_ns = 0;
    for (const struct lane_sample *at = lane->samples; at < lane->end; at++)
        gpu_ns += lane_values(lane, at)->values[METRIC_GPU_TIME];
    if ((busy_ns > 0 && loop_find(lane) < 0) || place_samples(lane) < 0)
        return -ENOMEM;
    if (busy_ns <= 0 || !lane->loop.steps)
        return 0;
    if (step_time_measure(lane, gpu_ns > busy_ns ? (double)gpu_ns / (double)busy_ns : 1, steps) < 0)
        return -ENOMEM;
    if (steps->median_ns >= SHORTEST_STEP_NS)
        return 0;
    *steps = (struct steps){0};
    lane->loop = (struct loop){0};
    return place_samples(lane);
}

static int by_median(const void *left, const void *right) {
    const struct steps *a = left;
    const struct steps *b = right;
    return (a->median_ns > b->median_ns) - (a->median_ns < b->median_ns);
}

// The job has steps if the lanes with most of its GPU time have.
static int judge_lanes(const struct profile *profile, struct lane_sample *samples, size_t count,
                       struct steps *steps) {
    struct table uses;
    int result = gpu_uses_build(&uses, profile);
    struct stack_place *places = stack_places_new(profile);
    struct steps *found = calloc((size_t)uses.count + 1, sizeof *found);
    result = places && found ? result : -ENOMEM;
    size_t lanes = 0;
    int64_t all_count = 0;
    int64_t stepping_ns = 0;
    struct loop loop = {0};
    for (struct lane_sample *first = samples; first < samples + count && result == 0;) {
        struct lane lane;
        result = lane_init(&lane, profile, places, &uses, first, samples + count);
        if (!first->gpu && first > samples && first[-1].process == first->process)
            lane.loop = loop;
        if (result == 0)
            result = judge_lane(&lane, &found[lanes]);
        for (; first < lane.end; first++)
            stepping_ns += found[lanes].count ? lane_values(&lane, first)->values[METRIC_GPU_TIME] : 0;
        all_count += found[lanes].count;
        lanes += found[lanes].count > 0;
        loop = lane.loop;
        lane_free(&lane);
    }
    if (result == 0 && lanes && stepping_ns >= profile_total(profile, METRIC_GPU_TIME) / 2) {
        qsort(found, lanes, sizeof *found, by_median);
        *steps = found[lanes / 2];
        steps->all_count = all_count;
    }
    free(found);
    free(places);
    table_clear(&uses);
    return result;
}

struct profile *phases_label(const struct profile *profile, struct steps *steps) {
    *steps = (struct steps){0};
    if (!profile_has_calls_or_gaps(profile) || !profile_times_can_be_added(profile))
        return phase_copy_new(profile, NULL, 0);
    size_t count = 0;
    struct lane_sample *samples = lane_samples_new(profile, &count);
    struct profile *labelled = samples && judge_lanes(profile, samples, count, steps) == 0
                                   ? phase_copy_new(profile, samples, count)
                                   : NULL;
    free(samples);
    if (labelled && (unsampled_add(labelled) < 0 || unfinished_add(labelled) < 0)) {
        profile_free(labelled);
        return NULL;
    }
    return labelled;
}

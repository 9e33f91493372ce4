#include "stackmerge/timeline/phases/long_stalls.h"

#include "base/rounding.h"
#include "stackmerge/timeline/idle.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#define SHORTEST_PAUSE_NS (100 * MILLISECOND)

// In bins, each of which is twice the one before.
enum { FAR_LONGER = 2 };

// The stalls at one site, or in which the host ran one line.
struct usual {
    struct durations durations; // after warming up, or in a loop that ends before that
    int first_long_bin;
    int64_t ns; // of one that is not long
};

static int bin_of(int64_t ns) {
    return 64 - __builtin_clzll((uint64_t)ns | 1);
}

static bool is_warming_up(const struct loop *loop, const struct lane_sample *at) {
    return loop->steps && at->start_ns <= loop->warm_ns && at->start_ns < loop->last_ns;
}

static bool is_of_earlier_loop(const struct loop *loop, const struct tally *site) {
    return site_recurs(site) && site->last_ns <= loop->warm_ns;
}

// What happens MIN_REPEATS times is usual, however long it takes. So is what most of a few steps have.
static void conclude(struct usual *usual, const struct tally *site, int64_t steps) {
    int64_t wanted = steps ? MIN(MIN_REPEATS, steps / 2) : MIN_REPEATS;
    if (site->count >= steps - 1 && steps)
        wanted = MIN(wanted, usual->durations.count / 2 + 1);
    int bin = DURATION_BINS;
    for (int64_t longer = 0; bin > 0 && longer < wanted;)
        longer += durations_in_bin(&usual->durations, --bin);
    usual->first_long_bin = bin ? MIN(bin + FAR_LONGER, DURATION_BINS) : 0;
    struct durations rest = usual->durations;
    durations_split(&rest, usual->first_long_bin);
    if (rest.count && site->count)
        usual->ns = durations_median(&rest, site->ns / site->count);
}

// Only the longest is known exactly.
static int64_t time_from_bin(const struct durations *durations, int first_bin, int64_t usual_ns) {
    double ns = 0;
    for (int bin = first_bin; bin < DURATION_BINS; bin++) {
        double middle =
            MIN(MAX(0.75 * (double)(1ULL << bin), (double)durations->min), (double)durations->max);
        double count = (double)durations_in_bin(durations, bin);
        ns += count * (middle - (double)usual_ns) +
              (bin == bin_of(durations->max) ? (double)durations->max - middle : 0);
    }
    return rounded(MAX(ns, 0));
}

// The samples of one stall's subject, by time.
struct run {
    struct lane *lane;
    struct lane_sample **first, **end;
};

// Those that the longest stall in `*ending` may span. Its duration is in the bucket where it ends.
static struct run spanned_by(struct run run, struct lane_sample **ending) {
    const struct lane *lane = run.lane;
    int64_t from_ns = (*ending)->start_ns - lane_values(lane, *ending)->durations.max;
    struct run span = {run.lane, ending, ending};
    while (span.end < run.end && (*span.end)->start_ns == (*ending)->start_ns)
        span.end++;
    while (span.first > run.first &&
           span.first[-1]->start_ns +
                   profile_bucket(lane->profile, lane_values(lane, span.first[-1])->bucket)->width_ns >
               from_ns)
        span.first--;
    return span;
}

// Samples of its own stack are the surest to be this stall's, and among them those in which no other ended.
static void take_time(struct run span, const struct lane_sample *ending, int64_t ns) {
    uint32_t stack = lane_values(span.lane, ending)->stack;
    for (int doubt = 0; doubt < 4; doubt++) {
        for (struct lane_sample **next = span.first; next < span.end && ns; next++) {
            struct lane_sample *at = *next;
            const struct sample *sample = lane_values(span.lane, at);
            if (at->phase != PHASE_STEADY ||
                doubt != 2 * (sample->stack != stack) + (sample->durations.count > 0))
                continue;
            int64_t taken_ns = MIN(ns, sample->values[METRIC_IDLE] - at->long_ns);
            at->long_phase = at->long_phase == PHASE_STEADY ? ending->long_phase : at->long_phase;
            at->long_ns += taken_ns;
            ns -= taken_ns;
        }
    }
}

// A line that usually takes long makes no pause, whichever launch comes after it.
static void judge(struct run run, struct lane_sample **ending, const struct usual *usual,
                  const struct usual *of_line) {
    static const struct usual never = {0};
    struct lane_sample *at = *ending;
    const struct loop *loop = &run.lane->loop;
    const struct durations *durations = &lane_values(run.lane, at)->durations;
    // However often a worker is left without tasks, that is up to its client.
    if (idle_is_between_tasks(run.lane->profile, lane_values(run.lane, at)->stack))
        usual = of_line = &never;
    bool is_early = is_warming_up(loop, at);
    int first_bin = is_early
                        ? usual->first_long_bin
                        : MAX(usual->first_long_bin, MAX(of_line->first_long_bin, bin_of(SHORTEST_PAUSE_NS)));
    if (first_bin == DURATION_BINS || !(durations->bins >> first_bin) ||
        (!is_early && durations->max < SHORTEST_PAUSE_NS))
        return;
    bool is_late = loop->steps && at->start_ns >= loop->last_ns && !lane_in_step(run.lane, at);
    at->long_phase = is_early ? PHASE_START_UP : is_late ? PHASE_TEARDOWN : PHASE_PAUSE;
    at->long_bin = first_bin;
    take_time(spanned_by(run, ending), at, time_from_bin(durations, first_bin, usual->ns));
}

// The sampled frames show compilation for most of such a stall, but not for its imports and its ends.
static void extend_compilation(struct run span) {
    for (struct lane_sample **at = span.first; at < span.end; at++)
        if ((*at)->site != NO_ID && !lane_site(span.lane, *at)->count)
            (*at)->phase = PHASE_COMPILATION;
}

static int by_subject_then_time(const void *left, const void *right, void *lane) {
    const struct lane_sample *a = *(struct lane_sample *const *)left;
    const struct lane_sample *b = *(struct lane_sample *const *)right;
    uint32_t subjects[] = {lane_values(lane, a)->subject, lane_values(lane, b)->subject};
    return subjects[0] != subjects[1] ? (subjects[0] < subjects[1] ? -1 : 1) : a < b ? -1 : 1;
}

// Those of lines follow those of sites.
static size_t line_of(const struct lane *lane, const struct lane_sample *at) {
    return lane->sites.count + lane->places[lane_values(lane, at)->stack].host_line;
}

static void judge_all(struct run all, const struct usual *usuals) {
    struct lane *lane = all.lane;
    qsort_r((void *)all.first, (size_t)(all.end - all.first), sizeof *all.first, by_subject_then_time, lane);
    for (struct run run = {lane, all.first, all.first}; run.first < all.end; run.first = run.end) {
        while (run.end < all.end &&
               lane_values(lane, *run.end)->subject == lane_values(lane, *run.first)->subject)
            run.end++;
        for (struct lane_sample **at = run.first; at < run.end; at++) {
            if ((*at)->site != NO_ID)
                judge(run, at, &usuals[(*at)->site], &usuals[line_of(lane, *at)]);
            else if (lane_values(lane, *at)->durations.count)
                extend_compilation(spanned_by(run, at));
        }
    }
}

int long_stalls_find(struct lane *lane) {
    size_t count = lane->sites.count + 1;
    for (const struct lane_sample *at = lane->samples; at < lane->end; at++)
        count = MAX(count, line_of(lane, at) + 1);
    struct usual *usuals = calloc(count, sizeof *usuals);
    struct lane_sample **stalls =
        (struct lane_sample **)calloc((size_t)(lane->end - lane->samples), sizeof *stalls);
    struct run all = {lane, stalls, stalls};
    int result = usuals && stalls ? 0 : -ENOMEM;
    for (struct lane_sample *at = lane->samples; at < lane->end && result == 0; at++) {
        if (at->is_stall)
            *all.end++ = at;
        if (!at->is_stall || at->site == NO_ID)
            continue;
        bool is_early = is_warming_up(&lane->loop, at);
        if (is_early && !is_of_earlier_loop(&lane->loop, lane_site(lane, at)))
            continue;
        result = durations_merge(&usuals[at->site].durations, &lane_values(lane, at)->durations);
        if (result == 0 && !is_early && line_of(lane, at) > lane->sites.count)
            result = durations_merge(&usuals[line_of(lane, at)].durations, &lane_values(lane, at)->durations);
    }
    for (uint32_t id = 0; id < count && usuals; id++) {
        if (usuals[id].durations.count)
            conclude(&usuals[id], id < lane->sites.count ? table_row(&lane->sites, id) : &(struct tally){0},
                     lane->loop.steps);
        durations_free(&usuals[id].durations);
    }
    if (result == 0)
        judge_all(all, usuals);
    free((void *)stalls);
    free(usuals);
    return result;
}

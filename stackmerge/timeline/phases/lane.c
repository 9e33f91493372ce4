#include "stackmerge/timeline/phases/lane.h"

#include "stackmerge/rules/call_role.h"
#include "stackmerge/rules/framework.h"
#include "stackmerge/timeline/idle.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

// Where weights are loaded, their copies outlast the kernels that cast them by more than this.
enum { LOADING_COPY_FACTOR = 10 };
// And they fit the memory that the process has, though they may be cast to half their size on the way.
enum { LOADING_BYTES_FACTOR = 2 };

static int compare_names(const char *a, const char *b) {
    return a == b ? 0 : a && b ? strcmp(a, b) : a ? -1 : 1;
}

static int by_lane_then_time(const void *left, const void *right) {
    const struct lane_sample *a = left;
    const struct lane_sample *b = right;
    int order =
        a->process != b->process ? compare_names(a->process, b->process) : compare_names(a->gpu, b->gpu);
    if (order || a->start_ns != b->start_ns)
        return order ? order : a->start_ns < b->start_ns ? -1 : 1;
    return a->id < b->id ? -1 : 1;
}

struct lane_sample *lane_samples_new(const struct profile *profile, size_t *count) {
    uint32_t all = profile_sizes(profile).samples;
    struct lane_sample *samples = calloc((size_t)all + 1, sizeof *samples);
    if (!samples)
        return NULL;
    *count = 0;
    for (uint32_t id = 0; id < all; id++) {
        const struct sample *sample = profile_sample(profile, id);
        const struct bucket *bucket = profile_bucket(profile, sample->bucket);
        enum subject subject = profile_subject(profile, sample);
        if (bucket->width_ns)
            samples[(*count)++] =
                (struct lane_sample){profile_label_value(profile, sample->labels, "process"),
                                     profile_label_value(profile, sample->labels, "gpu"),
                                     bucket->start_ns,
                                     id,
                                     NO_ID,
                                     NO_ID,
                                     subject,
                                     subject == SUBJECT_GAP && idle_is_stall(profile, sample->subject),
                                     PHASE_STEADY,
                                     PHASE_STEADY,
                                     DURATION_BINS,
                                     0};
    }
    qsort(samples, *count, sizeof *samples, by_lane_then_time);
    return samples;
}

// NO_ID without memory.
static uint32_t add_to(struct table *tallies, uint64_t key, const struct lane *lane,
                       const struct lane_sample *at) {
    uint32_t id = table_intern(tallies, &key);
    if (id == NO_ID)
        return id;
    struct tally *tally = table_row(tallies, id);
    const struct sample *sample = lane_values(lane, at);
    if (!tally->is_described) {
        const struct frame *leaf = profile_leaf(lane->profile, sample->subject);
        *tally = (struct tally){
            .key = key,
            .first_ns = at->start_ns,
            .unit = NO_ID,
            .kind = leaf->kind,
            .is_described = true,
            .is_stall = at->is_stall,
            .is_wait = leaf->kind == FRAME_CALL && call_role_of(leaf->name) == CALL_SYNCHRONISE,
            .is_update = leaf->kind == FRAME_RANGE && rule_matches(UPDATE_RANGES, leaf->name),
            .in_model = lane->places[sample->subject].in_model,
            .in_optimizer = lane->places[sample->subject].in_optimizer};
    }
    tally->last_ns = at->start_ns;
    tally->count += sample->durations.count;
    tally->variance += (double)sample_value(sample, METRIC_COUNT_VARIANCE);
    tally->ns += lane_ns(lane, at);
    tally->bytes += sample->values[METRIC_BYTES];
    return id;
}

static int tally_sites(struct lane *lane) {
    for (struct lane_sample *at = lane->samples; at < lane->end; at++) {
        const struct sample *sample = lane_values(lane, at);
        // A stall is the same whatever came before it.
        uint32_t site =
            at->is_stall ? profile_stack(lane->profile, sample->subject)->parent : sample->subject;
        if (!lane->places[sample->stack].compiles &&
            (at->site = add_to(&lane->sites, lane->places[site].shape, lane, at)) == NO_ID)
            return -ENOMEM;
    }
    return 0;
}

static int tally_units(struct lane *lane) {
    for (struct lane_sample *at = lane->samples; at < lane->end; at++) {
        uint64_t unit = lane->places[lane_values(lane, at)->subject].unit;
        if (unit && at->subject == SUBJECT_WORK && site_recurs(lane_site(lane, at)) &&
            add_to(&lane->units, unit, lane, at) == NO_ID)
            return -ENOMEM;
    }
    for (struct lane_sample *at = lane->samples; at < lane->end; at++)
        if (at->site != NO_ID)
            at->unit = lane_site(lane, at)->unit =
                table_find(&lane->units, &lane->places[lane_values(lane, at)->subject].unit);
    return 0;
}

static int tally_ranges(struct lane *lane, const struct lane_sample *end) {
    if (!profile_has_metric(lane->profile, METRIC_COUNT_VARIANCE))
        return 0;
    for (const struct lane_sample *at = lane->end; at < end && at->process == lane->samples->process; at++)
        if (at->subject == SUBJECT_RANGE &&
            add_to(&lane->ranges, lane_values(lane, at)->subject, lane, at) == NO_ID)
            return -ENOMEM;
    return 0;
}

static bool rules_out_loading(const struct lane *lane, const struct tally *site) {
    int64_t peak = MAX(lane->use.peak_bytes, lane->use.peak_reserved);
    return site->kind == FRAME_KERNEL ? site->in_model
                                      : peak > 0 && site->bytes / LOADING_BYTES_FACTOR > peak;
}

// A bucket without GPU work is like the one before it.
static void tally_computing(const struct lane *lane) {
    bool computes = false;
    for (struct lane_sample *first = lane->samples, *end = first; first < lane->end; first = end) {
        int64_t kernel_ns = 0;
        int64_t copy_ns = 0;
        bool is_no_loading = false;
        for (; end < lane->end && end->start_ns == first->start_ns; end++) {
            const struct tally *site = lane_site(lane, end);
            if (end->subject == SUBJECT_WORK && site_recurs(site)) {
                *(site->kind == FRAME_KERNEL ? &kernel_ns : &copy_ns) += lane_ns(lane, end);
                is_no_loading = is_no_loading || rules_out_loading(lane, site);
            }
        }
        if (kernel_ns || copy_ns)
            computes = is_no_loading || kernel_ns > copy_ns / LOADING_COPY_FACTOR;
        for (struct lane_sample *at = first; at < end && computes; at++)
            if (at->site != NO_ID)
                lane_site(lane, at)->computing_ns += lane_ns(lane, at);
    }
}

int lane_init(struct lane *lane, const struct profile *profile, const struct stack_place *places,
              const struct table *uses, struct lane_sample *samples, const struct lane_sample *end) {
    *lane = (struct lane){profile, places, samples, .end = samples};
    uint32_t use = table_find(uses, &(struct gpu_use){samples->process, .uuid = samples->gpu});
    if (use != NO_ID)
        lane->use = *(const struct gpu_use *)table_row(uses, use);
    table_init(&lane->sites, sizeof(uint64_t), sizeof(struct tally), NO_ID);
    table_init(&lane->units, sizeof(uint64_t), sizeof(struct tally), NO_ID);
    table_init(&lane->ranges, sizeof(uint64_t), sizeof(struct tally), NO_ID);
    while (lane->end < end && lane->end->process == samples->process && lane->end->gpu == samples->gpu)
        lane->end++;
    if (tally_sites(lane) < 0 || tally_ranges(lane, end) < 0)
        return -ENOMEM;
    tally_computing(lane);
    return tally_units(lane);
}

void lane_free(struct lane *lane) {
    table_clear(&lane->sites);
    table_clear(&lane->units);
    table_clear(&lane->ranges);
}

#include "server/storage/gather.h"

#include "server/storage/excerpt.h"
#include "stackmerge/history/history.h"

#include <errno.h>
#include <stdlib.h>

enum { MAX_SAMPLES = 1500000, MAX_BUCKETS = 16384, MAX_PROCESSES = 200000 };

struct placing {
    const struct plan *plan;
    const struct segment *segment;
};

// A segment's own bucket may reach further than what is in it.
static enum portion place(struct bucket *bucket, const void *context) {
    const struct plan *plan = ((const struct placing *)context)->plan;
    const struct segment *segment = ((const struct placing *)context)->segment;
    if (bucket->start_ns >= plan->range.end_ns)
        return PORTION_NONE;
    if (segment->last_ns <= plan->range.start_ns ||
        bucket->start_ns + bucket->width_ns <= plan->range.start_ns)
        return PORTION_HELD;
    *bucket = resolution_widen(&plan->resolution, *bucket);
    return PORTION_ALL;
}

static int64_t within(int64_t time_ns, struct time_span range) {
    return time_ns < range.start_ns ? range.start_ns : time_ns > range.end_ns ? range.end_ns : time_ns;
}

static int add_sources(struct profile *into, const struct profile *from, struct time_span range,
                       const struct choice *choice) {
    bool trims = choice->trims_processes;
    int result = 0;
    for (uint32_t id = 0; id < profile_sizes(from).processes && choice->needs_processes && result == 0;
         id++) {
        struct process process = *profile_process(from, id);
        if (process.end_ns > range.end_ns)
            process.heartbeat = NULL;
        if (trims) {
            process.start_ns = within(process.start_ns, range);
            process.end_ns = within(process.end_ns, range);
        }
        // Whether it ended well is known only from its last delta.
        process.complete = process.complete || trims || range.end_ns != INT64_MAX;
        result = excerpt_add_process(into, process);
    }
    return result < 0 ? result : profile_merge_losses(into, from);
}

static int add_segment(struct history *sum, const struct plan *plan, struct segment *segment,
                       const struct choice *choice, struct error *error) {
    struct profile *profile;
    int result = segment_unpack(segment, &profile, error);
    if (result < 0)
        return result;
    if (segment->last_ns > plan->range.start_ns)
        result = add_sources(sum->profile, profile, plan->range, choice);
    if (result == 0)
        result = excerpt_add(sum->profile, profile,
                             &(struct excerpt){place, &(struct placing){plan, segment}, segment->first_ns,
                                               choice->labels, choice->label_count, false});
    profile_free(profile);
    if (profile_sizes(sum->profile).processes > MAX_PROCESSES)
        return error_set(error, -EOVERFLOW,
                         "that time has over %d processes; ask for a shorter one, or for folded text",
                         MAX_PROCESSES);
    history_bound(sum);
    if (result == -EOVERFLOW)
        return error_set(error, result, "the totals would pass 2^63; ask for a shorter time, or for a label");
    return error_from_code(error, result);
}

// This also leaves out the processes that nothing refers to, and fits their recorded time to the range.
static int choose(struct profile **profile, const struct plan *plan, const struct choice *choice) {
    struct profile *whole = *profile;
    *profile = profile_new(NULL);
    bool *stacks = NULL;
    struct selection selection = {.from_ns = plan->range.start_ns,
                                  .to_ns = plan->range.end_ns - (plan->range.end_ns != INT64_MAX)};
    int result = *profile ? 0 : -ENOMEM;
    if (result == 0 && choice->patterns.count)
        result = patterns_choose(whole, choice->patterns, &stacks);
    if (result == 0)
        result = selection_copy(*profile, whole, &selection, stacks);
    free(stacks);
    profile_free(whole);
    return result;
}

int gather(struct profile **profile, struct plan *plan, const struct choice *choice, struct error *error) {
    struct history sum;
    int result = error_from_code(error, history_init(&sum, MAX_SAMPLES, MAX_BUCKETS));
    for (size_t i = 0; i < plan->segments.count && result == 0; i++) {
        result = add_segment(&sum, plan, &plan->segments.all[i], choice, error);
        plan->damaged = result == -EBADMSG ? plan->segments.all[i].id : 0;
    }
    *profile = sum.profile;
    if (result == 0 && (plan->range.start_ns || plan->range.end_ns != INT64_MAX || choice->label_count ||
                        choice->patterns.count))
        result = error_from_code(error, choose(profile, plan, choice));
    if (result < 0) {
        profile_free(*profile);
        *profile = NULL;
    }
    return result;
}

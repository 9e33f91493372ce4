#include "stackmerge/analysis/diff/missing_work.h"

static bool has_unfinished_process(const struct profile *profile) {
    for (uint32_t id = 0; id < profile_sizes(profile).processes; id++)
        if (!profile_process(profile, id)->complete)
            return true;
    return false;
}

static bool has_stackless_samples(const struct profile *profile) {
    for (uint32_t id = 0; id < profile_sizes(profile).samples; id++) {
        uint32_t stack = profile_sample(profile, id)->stack;
        if (profile_stack_is_under(profile, stack, MARKER_UNATTRIBUTED) ||
            profile_stack_is_under(profile, stack, MARKER_OTHER))
            return true;
    }
    return false;
}

static const char *unbounded_cause(const struct profile *profile, enum metric metric, struct chosen_by by,
                                   bool counts_pauses) {
    enum subject subject = metric_infos[metric].subject;
    if (has_unfinished_process(profile))
        return "a process made no last save";
    _Static_assert(LOSS_UNMERGED + 1 == LOSSES, "it stands for unknown losses too");
    for (uint32_t loss = LOSS_UNMERGED; loss < profile_sizes(profile).measures[MEASURE_LOSS]; loss++)
        if (profile_loss(profile, loss))
            return "something was lost that this cuflame does not know";
    if (profile_loss(profile, LOSS_PROCESSES))
        return "a process has no profile";
    if (counts_pauses && profile_paused_ns(profile))
        return "recording was paused";
    if (profile_loss(profile, LOSS_REFUSED) ||
        (subject != SUBJECT_CALL && profile_dropped(profile) &&
         (metric != METRIC_COUNT || profile_loss(profile, LOSS_UNRECORDED))))
        return "operations are not counted";
    if ((subject != SUBJECT_WORK || by.ranges) && profile_loss(profile, LOSS_EVENTS))
        return "host calls, ranges or gaps are not counted";
    if (metric == METRIC_IDLE && profile_loss(profile, LOSS_LATE))
        return "operations came too late for busy time";
    if ((metric == METRIC_ALLOC || metric == METRIC_LIVE) && profile_loss(profile, LOSS_UNTRACKED))
        return "allocations were not followed";
    if (subject == SUBJECT_WORK && (metric != METRIC_GPU_TIME || by.stacks) &&
        (profile_loss(profile, LOSS_CONDITIONAL) || profile_loss(profile, LOSS_DEVICE_LAUNCHED)))
        return "CUPTI did not record every kernel";
    if (by.stacks && profile_loss(profile, LOSS_RANGE_CUT))
        return "operations lack their ranges";
    if (by.labels && profile_loss(profile, LOSS_UNLABELLED))
        return "operations lack labels";
    return (by.stacks || by.ranges || by.labels) && has_stackless_samples(profile)
               ? "operations lack their stack"
               : NULL;
}

// Work that is missing reads as idle time, and a free that is missing as memory that is held.
struct missing_work missing_work_without_bound(const char *cause, enum metric metric) {
    return (struct missing_work){cause, INT64_MAX, metric == METRIC_IDLE || metric == METRIC_LIVE};
}

struct missing_work missing_work_from(const struct profile *profile, enum metric metric, struct chosen_by by,
                                      bool counts_pauses) {
    const char *cause = unbounded_cause(profile, metric, by, counts_pauses);
    if (cause)
        return missing_work_without_bound(cause, metric);
    int64_t dropped = metric == METRIC_COUNT ? profile_dropped(profile) : 0;
    return (struct missing_work){dropped ? "operations are not counted" : NULL, dropped, false};
}

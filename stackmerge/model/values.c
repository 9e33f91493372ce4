// What a profile counts: samples, series and losses.
#include "stackmerge/model/profile_internal.h"

#include <errno.h>

static bool add_magnitude(int64_t total, int64_t value, int64_t *sum) {
    return !(value < 0 ? __builtin_sub_overflow(total, value, sum)
                       : __builtin_add_overflow(total, value, sum));
}

// NULL without memory.
static struct sample *row_for(struct profile *profile, uint32_t bucket, uint32_t stack, uint32_t labels) {
    uint32_t key[] = {bucket, stack, labels == NO_ID ? NO_LABELS : labels};
    uint32_t id = profile->samples.count < profile->sample_limit ? table_intern(&profile->samples, key)
                                                                 : table_find(&profile->samples, key);
    if (id == NO_ID) {
        // These rows pass the limit, but a bucket has only one for each kind of leaf.
        key[1] = profile_other_stack(profile, profile_leaf(profile, stack)->kind);
        key[2] = NO_LABELS;
        id = table_intern(&profile->samples, key);
    }
    return id == NO_ID ? NULL : table_row(&profile->samples, id);
}

// `values` are those of `count` metrics from `first` on.
__attribute__((always_inline)) static inline int add_values(struct profile *profile, const uint32_t key[3],
                                                            enum metric first, size_t count,
                                                            const int64_t *values,
                                                            const struct durations *durations) {
    int64_t magnitudes[METRICS];
    int64_t duration_count;
    for (size_t i = 0; i < count; i++)
        if (!add_magnitude(profile->magnitudes[first + i], values[i], &magnitudes[i]))
            return -EOVERFLOW;
    if (!add_magnitude(profile->duration_count, durations->count, &duration_count))
        return -EOVERFLOW;
    struct sample *row = row_for(profile, key[0], key[1], key[2]);
    if (!row || durations_merge(&row->durations, durations) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++) {
        row->values[first + i] += values[i];
        profile->magnitudes[first + i] = magnitudes[i];
    }
    profile->duration_count = duration_count;
    if (key[2] == NO_ID && first == METRIC_GPU_TIME)
        (void)profile_add_loss(profile, LOSS_UNLABELLED, values[METRIC_COUNT]);
    return 0;
}

int profile_add_sample(struct profile *profile, const struct sample *sample) {
    const uint32_t key[] = {sample->bucket, sample->stack, sample->labels};
    return add_values(profile, key, 0, METRICS, sample->values, &sample->durations);
}

int profile_add_timing(struct profile *profile, const struct timing *timing) {
    _Static_assert(METRIC_GPU_TIME == 0 && METRIC_COUNT == 1 && METRIC_BYTES == 2,
                   "those of work come first");
    const uint32_t key[] = {timing->bucket, timing->stack, timing->labels};
    int64_t values[] = {0, timing->weight, 0};
    if (__builtin_mul_overflow(timing->ns, timing->weight, &values[0]) ||
        __builtin_mul_overflow(timing->bytes, timing->weight, &values[METRIC_BYTES]))
        return -EOVERFLOW;
    struct durations durations = durations_of(timing->ns, timing->weight);
    return timing->subject == SUBJECT_WORK
               ? add_values(profile, key, 0, 3, values, &durations)
               : add_values(profile, key, subject_time(timing->subject), 1, values, &durations);
}

int profile_add_point(struct profile *profile, struct point point) {
    enum merge_rule rule = series_infos[point.series].rule;
    int64_t magnitude = 0;
    if (rule == MERGE_SUM &&
        !add_magnitude(profile->series_magnitudes[point.series], point.value, &magnitude))
        return -EOVERFLOW;
    if (point.labels == NO_ID)
        point.labels = NO_LABELS;
    uint32_t known = profile->points.count;
    uint32_t id = table_intern(&profile->points, &point);
    if (id == NO_ID)
        return -ENOMEM;
    struct point *row = table_row(&profile->points, id);
    if (rule == MERGE_SUM)
        row->value += point.value;
    else if (id == known || (rule == MERGE_MIN ? point.value < row->value : point.value > row->value))
        row->value = point.value;
    profile->series_magnitudes[point.series] = magnitude;
    return 0;
}

int profile_add_loss(struct profile *profile, enum loss loss, int64_t count) {
    int64_t total;
    if (!add_magnitude(profile->loss_total, count, &total))
        return -EOVERFLOW;
    profile->loss_total = total;
    profile->losses[loss] += count;
    return 0;
}

const struct sample *profile_sample(const struct profile *profile, uint32_t id) {
    return table_row(&profile->samples, id);
}

const struct point *profile_point(const struct profile *profile, uint32_t id) {
    return table_row(&profile->points, id);
}

int64_t profile_loss(const struct profile *profile, enum loss loss) {
    return profile->losses[loss];
}

int64_t profile_dropped(const struct profile *profile) {
    int64_t dropped = 0;
    for (enum loss loss = 0; loss < LOSSES; loss++)
        dropped += loss_infos[loss].drops_record ? profile->losses[loss] : 0;
    return dropped;
}

bool profile_has_metric(const struct profile *profile, enum metric metric) {
    return profile->magnitudes[metric] != 0 || (metric == METRIC_FOLDED && profile->folded.has_begun);
}

bool profile_has_calls_or_gaps(const struct profile *profile) {
    return profile_has_metric(profile, METRIC_HOST_TIME) || profile_has_metric(profile, METRIC_IDLE);
}

int64_t profile_total(const struct profile *profile, enum metric metric) {
    return profile->magnitudes[metric];
}

int64_t profile_largest_total(const struct profile *profile) {
    int64_t largest =
        profile->duration_count > profile->loss_total ? profile->duration_count : profile->loss_total;
    for (enum metric metric = 0; metric < METRICS; metric++)
        largest = profile->magnitudes[metric] > largest ? profile->magnitudes[metric] : largest;
    for (enum series_kind series = 0; series < SERIES_KINDS; series++)
        largest = profile->series_magnitudes[series] > largest ? profile->series_magnitudes[series] : largest;
    return largest;
}

int64_t profile_paused_ns(const struct profile *profile) {
    return profile->series_magnitudes[SERIES_PAUSED];
}

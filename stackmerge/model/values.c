// What a profile counts: samples, series and losses.
#include "stackmerge/model/profile_internal.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

static bool add_magnitude(int64_t total, int64_t value, int64_t *sum) {
    return !(value < 0 ? __builtin_sub_overflow(total, value, sum)
                       : __builtin_add_overflow(total, value, sum));
}

static int64_t merged(enum merge_rule rule, int64_t old, int64_t value) {
    return rule == MERGE_SUM ? old + value : (rule == MERGE_MIN) == (value < old) ? value : old;
}

// `key` begins as a sample does. NULL without memory.
static struct sample *row_for(struct profile *profile, const uint32_t given[4]) {
    uint32_t key[] = {given[0], given[1], given[2] == NO_ID ? NO_LABELS : given[2], given[3]};
    uint32_t id = profile->samples.count < profile->sample_limit ? table_intern(&profile->samples, key)
                                                                 : table_find(&profile->samples, key);
    if (id == NO_ID) {
        // These rows pass the limit, but a bucket has only one for each kind of subject.
        key[1] = key[3] = profile_other_stack(profile, profile_leaf(profile, key[3])->kind);
        key[2] = NO_LABELS;
        id = table_intern(&profile->samples, key);
    }
    return id == NO_ID ? NULL : table_row(&profile->samples, id);
}

// `values` are those of `count` metrics from `first` on. Sets `*row`, with room for `sparse_count` more
// sparse values.
__attribute__((always_inline)) static inline int add_values(struct profile *profile, const uint32_t key[4],
                                                            enum metric first, size_t count,
                                                            const int64_t *values,
                                                            const struct durations *durations,
                                                            size_t sparse_count, struct sample **row) {
    struct column *columns = &profile->columns[MEASURE_METRIC][first];
    int64_t magnitudes[DENSE_METRICS];
    int64_t duration_count;
    for (size_t i = 0; i < count; i++)
        if (!add_magnitude(columns[i].magnitude, values[i], &magnitudes[i]))
            return -EOVERFLOW;
    if (!add_magnitude(profile->duration_count, durations->count, &duration_count))
        return -EOVERFLOW;
    struct sample *sample = *row = row_for(profile, key);
    struct sparse_value *grown =
        sample && sparse_count
            ? reallocarray(sample->sparse, sample->sparse_count + sparse_count, sizeof *grown)
            : NULL;
    if (grown)
        sample->sparse = grown;
    if (!sample || (sparse_count && !grown) || durations_merge(&sample->durations, durations) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++) {
        sample->values[first + i] += values[i];
        columns[i].magnitude = magnitudes[i];
    }
    profile->duration_count = duration_count;
    if (key[2] == NO_ID && first == METRIC_GPU_TIME)
        (void)profile_add_loss(profile, LOSS_UNLABELLED, values[METRIC_COUNT]);
    return 0;
}

static void add_sparse(struct profile *profile, struct sample *row, struct sparse_value value) {
    struct column *column = &profile->columns[MEASURE_METRIC][value.metric];
    struct sparse_value *old = (struct sparse_value *)sample_find_value(row, value.metric);
    if (old)
        old->value = merged(column->measure.rule, old->value, value.value);
    else
        row->sparse[row->sparse_count++] = value;
    if (value.metric >= METRICS && !column->magnitude)
        column->measure.subject = profile_subject(profile, row);
    column->magnitude += column->measure.rule == MERGE_SUM ? llabs(value.value) : 0;
}

int profile_add_sample(struct profile *profile, const struct sample *sample) {
    struct sparse_value sparse[MAX_MEASURES];
    size_t count = 0;
    for (size_t i = 0; i < sample->sparse_count; i++) {
        sparse[count] = sample->sparse[i];
        if (sparse[count].metric == NO_ID)
            continue;
        if (!profile_fit_value(profile, &sparse[count++]))
            return -EOVERFLOW;
    }
    const uint32_t key[] = {sample->bucket, sample->stack, sample->labels,
                            sample->subject ? sample->subject : profile_infer_subject(profile, sample)};
    int64_t values[DENSE_METRICS];
    memcpy(values, sample->values, sizeof values);
    bool drops_alloc = values[METRIC_ALLOC] > INT64_MAX - profile_total(profile, METRIC_ALLOC);
    values[METRIC_ALLOC] = drops_alloc ? 0 : values[METRIC_ALLOC];
    struct sample *row;
    int result = add_values(profile, key, 0, DENSE_METRICS, values, &sample->durations, count, &row);
    for (size_t i = 0; i < count && result == 0; i++)
        add_sparse(profile, row, sparse[i]);
    if (result == 0)
        (void)profile_add_loss(profile, LOSS_UNMERGED, (int64_t)(sample->sparse_count - count) + drops_alloc);
    return result;
}

uint32_t profile_infer_subject(const struct profile *profile, const struct sample *sample) {
    bool is_work = sample->values[METRIC_GPU_TIME] || sample->values[METRIC_COUNT];
    for (uint32_t at = sample->stack; at != ROOT_STACK; at = profile_stack(profile, at)->parent) {
        enum frame_kind kind = profile_leaf(profile, at)->kind;
        if (frame_kind_is_operation(kind) || (!is_work && frame_kind_subject(kind) != SUBJECT_WORK))
            return at;
    }
    return sample->stack;
}

enum subject profile_subject(const struct profile *profile, const struct sample *sample) {
    return frame_kind_subject(profile_leaf(profile, sample->subject)->kind);
}

const struct sparse_value *sample_find_value(const struct sample *sample, uint32_t metric) {
    for (size_t i = 0; i < sample->sparse_count; i++)
        if (sample->sparse[i].metric == metric)
            return &sample->sparse[i];
    return NULL;
}

int64_t sample_value(const struct sample *sample, uint32_t metric) {
    if (metric < DENSE_METRICS)
        return sample->values[metric];
    const struct sparse_value *found = sample_find_value(sample, metric);
    return found ? found->value : 0;
}

bool sample_has_level(const struct sample *sample) {
    for (size_t i = 0; i < sample->sparse_count; i++)
        if (sample->sparse[i].value && metric_is_level(sample->sparse[i].metric))
            return true;
    return sample->values[METRIC_LIVE] != 0;
}

struct sample sample_split_levels(const struct sample *sample, bool levels,
                                  struct sparse_value room[MAX_MEASURES]) {
    struct sample part =
        levels ? (struct sample){sample->bucket, sample->stack, sample->labels, .subject = sample->subject}
               : *sample;
    part.values[METRIC_LIVE] = levels ? sample->values[METRIC_LIVE] : 0;
    part.sparse = room;
    part.sparse_count = 0;
    for (size_t i = 0; i < sample->sparse_count; i++)
        if (metric_is_level(sample->sparse[i].metric) == levels)
            room[part.sparse_count++] = sample->sparse[i];
    return part;
}

// Metrics that do not merge by sum may wrap around.
void sample_add_values(const struct sample *sample, int64_t *sums, size_t count) {
    for (size_t metric = 0; metric < count && metric < DENSE_METRICS; metric++)
        sums[metric] += sample->values[metric];
    for (size_t i = 0; i < sample->sparse_count; i++) {
        const struct sparse_value *at = &sample->sparse[i];
        if (at->metric < count)
            (void)__builtin_add_overflow(sums[at->metric], at->value, &sums[at->metric]);
    }
}

void profile_add_draw(struct profile *profile, const struct sample *sample, int64_t weight) {
    struct sparse_value variance = {METRIC_COUNT_VARIANCE, 0, weight * (weight - 1)};
    if (weight > 1)
        (void)profile_add_sample(profile,
                                 &(struct sample){sample->bucket, sample->stack, sample->labels,
                                                  sample->subject, .sparse = &variance, .sparse_count = 1});
}

int profile_add_timing(struct profile *profile, const struct timing *timing) {
    _Static_assert(METRIC_GPU_TIME == 0 && METRIC_COUNT == 1 && METRIC_BYTES == 2,
                   "those of work come first");
    const uint32_t key[] = {timing->bucket, timing->detail ? timing->detail : timing->stack, timing->labels,
                            timing->stack};
    int64_t values[] = {0, timing->weight, 0};
    if (__builtin_mul_overflow(timing->ns, timing->weight, &values[0]) ||
        __builtin_mul_overflow(timing->bytes, timing->weight, &values[METRIC_BYTES]))
        return -EOVERFLOW;
    struct durations durations = durations_of(timing->ns, timing->weight);
    struct sample *row;
    int result = timing->subject == SUBJECT_WORK ? add_values(profile, key, 0, 3, values, &durations, 0, &row)
                                                 : add_values(profile, key, subject_time(timing->subject), 1,
                                                              values, &durations, 0, &row);
    if (result == 0)
        profile_add_draw(profile, &(struct sample){key[0], key[1], key[2], .subject = key[3]},
                         timing->weight);
    return result;
}

int profile_add_point(struct profile *profile, struct point point) {
    if (point.series == NO_ID)
        return profile_add_loss(profile, LOSS_UNMERGED, 1);
    struct column *column = &profile->columns[MEASURE_SERIES][point.series];
    enum merge_rule rule = column->measure.rule;
    int64_t magnitude = 0;
    if (rule == MERGE_SUM && !add_magnitude(column->magnitude, point.value, &magnitude))
        return -EOVERFLOW;
    if (point.labels == NO_ID)
        point.labels = NO_LABELS;
    uint32_t known = profile->points.count;
    uint32_t id = table_intern(&profile->points, &point);
    if (id == NO_ID)
        return -ENOMEM;
    struct point *row = table_row(&profile->points, id);
    row->value = id == known ? point.value : merged(rule, row->value, point.value);
    column->magnitude = magnitude;
    return 0;
}

int profile_add_loss(struct profile *profile, uint32_t loss, int64_t count) {
    int64_t total;
    if (!add_magnitude(profile->loss_total, count, &total))
        return -EOVERFLOW;
    profile->loss_total = total;
    profile->columns[MEASURE_LOSS][loss == NO_ID ? LOSS_UNMERGED : loss].magnitude += count;
    return 0;
}

const struct sample *profile_sample(const struct profile *profile, uint32_t id) {
    return table_row(&profile->samples, id);
}

const struct point *profile_point(const struct profile *profile, uint32_t id) {
    return table_row(&profile->points, id);
}

int64_t profile_loss(const struct profile *profile, uint32_t loss) {
    return profile->columns[MEASURE_LOSS][loss].magnitude;
}

int64_t profile_dropped(const struct profile *profile) {
    int64_t dropped = 0;
    for (enum loss loss = 0; loss < LOSSES; loss++)
        dropped += loss_infos[loss].drops_record ? profile_loss(profile, loss) : 0;
    return dropped;
}

bool profile_has_calls_or_gaps(const struct profile *profile) {
    return profile_has_metric(profile, METRIC_HOST_TIME) || profile_has_metric(profile, METRIC_IDLE);
}

int64_t profile_total(const struct profile *profile, enum metric metric) {
    return profile->columns[MEASURE_METRIC][metric].magnitude;
}

bool profile_times_can_be_added(const struct profile *profile) {
    int64_t largest = MAX(profile->duration_count, profile->columns[MEASURE_SERIES][SERIES_BUSY].magnitude);
    for (enum subject subject = 0; subject < SUBJECTS; subject++)
        largest = MAX(largest, profile_total(profile, subject_time(subject)));
    return largest <= INT64_MAX / 32;
}

int64_t profile_largest_total(const struct profile *profile) {
    int64_t largest =
        profile->duration_count > profile->loss_total ? profile->duration_count : profile->loss_total;
    for (enum measure_kind kind = 0; kind < MEASURE_KINDS; kind++)
        for (uint32_t id = 0; id < profile->column_counts[kind]; id++)
            largest = MAX(largest, profile->columns[kind][id].magnitude);
    return largest;
}

int64_t profile_series_total(const struct profile *profile, enum series_kind series) {
    return profile->columns[MEASURE_SERIES][series].magnitude;
}

int64_t profile_paused_ns(const struct profile *profile) {
    return profile_series_total(profile, SERIES_PAUSED);
}

#include "gpu_use.h"

#include <errno.h>

static struct gpu_use key_of(const struct profile *profile, uint32_t labels) {
    return (struct gpu_use){profile_label_value(profile, labels, "process"),
                            profile_label_value(profile, labels, "gpu"), .first_ns = INT64_MAX};
}

static uint32_t find_or_add(struct table *uses, const struct profile *profile, uint32_t labels) {
    struct gpu_use key = key_of(profile, labels);
    uint32_t known = uses->count;
    uint32_t id = table_intern(uses, &key);
    if (id == known) {
        const struct gpu *gpu = profile_find_gpu(profile, key.uuid);
        key.process = profile_find_process(profile, key.process_id);
        key.name = gpu ? gpu->name : "GPU";
        *(struct gpu_use *)table_row(uses, id) = key;
    }
    return id;
}

static void add_point(struct gpu_use *use, const struct point *point, const struct bucket *bucket) {
    int64_t end_ns = bucket->start_ns + bucket->width_ns;
    if (point->series == SERIES_BUSY) {
        use->busy_ns += point->value;
    } else if (point->series == SERIES_STATES) {
        use->states[point->state] += point->value;
    } else if (point->series == SERIES_FIRST_START && point->value < use->first_ns) {
        use->first_ns = point->value;
    } else if (point->series == SERIES_LAST_END && point->value > use->last_ns) {
        use->last_ns = point->value;
    } else if (point->series == SERIES_PEAK_MEMORY &&
               (point->value > use->peak_bytes ||
                (point->value == use->peak_bytes && end_ns < use->peak_at_ns))) {
        use->peak_bytes = point->value;
        use->peak_at_ns = end_ns;
    }
}

static bool overlap(const struct gpu_use *a, const struct gpu_use *b) {
    return a->uuid && a->uuid == b->uuid && a->process && b->process && a->busy_ns && b->busy_ns &&
           a->process->start_ns < b->process->end_ns && b->process->start_ns < a->process->end_ns;
}

static void conclude(const struct table *uses, uint32_t id) {
    struct gpu_use *use = table_row(uses, id);
    if (use->first_ns == INT64_MAX || __builtin_sub_overflow(use->last_ns, use->first_ns, &use->span_ns))
        use->span_ns = 0;
    if (use->live_bytes > use->peak_bytes) { // in a part of the time that had no allocation
        use->peak_bytes = use->live_bytes;
        use->peak_at_ns = 0;
    }
    for (uint32_t other = 0; other < uses->count; other++)
        use->sharers += other != id && overlap(use, table_row(uses, other));
}

int gpu_uses_build(struct table *uses, const struct profile *profile) {
    table_init(uses, offsetof(struct gpu_use, process), sizeof(struct gpu_use), NO_ID);
    struct profile_sizes sizes = profile_sizes(profile);
    // Neighbours mostly have the same labels.
    uint32_t labels = NO_ID;
    uint32_t use = NO_ID;
    for (uint32_t id = 0; id < sizes.points; id++) {
        const struct point *point = profile_point(profile, id);
        use = point->labels == labels ? use : find_or_add(uses, profile, point->labels);
        labels = point->labels;
        if (use == NO_ID)
            return -ENOMEM;
        add_point(table_row(uses, use), point, profile_bucket(profile, point->bucket));
    }
    for (uint32_t id = 0; id < sizes.samples; id++) {
        const struct sample *sample = profile_sample(profile, id);
        if (!sample->values[METRIC_IDLE] && !sample->values[METRIC_LIVE])
            continue;
        if (sample->labels != labels) {
            struct gpu_use key = key_of(profile, labels = sample->labels);
            use = table_find(uses, &key);
        }
        if (use != NO_ID) {
            ((struct gpu_use *)table_row(uses, use))->idle_ns += sample->values[METRIC_IDLE];
            ((struct gpu_use *)table_row(uses, use))->live_bytes += sample->values[METRIC_LIVE];
        }
    }
    for (uint32_t id = 0; id < uses->count; id++)
        conclude(uses, id);
    return 0;
}

#include "stackmerge/timeline/gpu_use.h"

#include "stackmerge/model/task_notes.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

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
        key.is_worker = profile_label_value(profile, labels, WORKER_KEY) != NULL;
        key.memory_bytes = gpu ? gpu->specs.memory : 0;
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
    } else if (point->series == SERIES_PEAK_RESERVED && point->value > use->peak_reserved) {
        use->peak_reserved = point->value;
    }
}

// Where a process's recording starts or ends.
struct edge {
    struct gpu_use *use;
    int64_t time_ns;
    bool is_start;
};

static int by_gpu_then_time(const void *left, const void *right) {
    const struct edge *a = left;
    const struct edge *b = right;
    if (a->use->uuid != b->use->uuid)
        return strcmp(a->use->uuid, b->use->uuid);
    return a->time_ns != b->time_ns ? (a->time_ns > b->time_ns ? 1 : -1) : a->is_start - b->is_start;
}

// A process shares with all that start before it ends, but for those that end before it starts.
static int count_sharers(const struct table *uses) {
    struct edge *edges = calloc(2 * (size_t)uses->count + 1, sizeof *edges);
    if (!edges)
        return -ENOMEM;
    size_t count = 0;
    for (uint32_t id = 0; id < uses->count; id++) {
        struct gpu_use *use = table_row(uses, id);
        if (use->uuid && use->busy_ns && use->process && use->process->start_ns < use->process->end_ns) {
            edges[count++] = (struct edge){use, use->process->start_ns, true};
            edges[count++] = (struct edge){use, use->process->end_ns, false};
        }
    }
    qsort(edges, count, sizeof *edges, by_gpu_then_time);
    for (size_t i = 0, started = 0; i < count; started += edges[i++].is_start) {
        struct gpu_use *use = edges[i].use;
        use->sharers = edges[i].is_start ? i - started : started - use->sharers - 1;
    }
    free(edges);
    return 0;
}

static void conclude(struct gpu_use *use) {
    if (use->first_ns == INT64_MAX || __builtin_sub_overflow(use->last_ns, use->first_ns, &use->span_ns))
        use->span_ns = 0;
    if (use->live_bytes > use->peak_bytes) { // in a part of the time that had no allocation
        use->peak_bytes = use->live_bytes;
        use->peak_at_ns = 0;
    }
    // A worker's pool is older than its plugin, which profiles without reserved memory do not say.
    if (use->is_worker && use->peak_bytes && !use->peak_reserved && !use->reserved_bytes)
        use->partial_peaks = 1;
    use->peak_reserved = MAX(use->peak_reserved, use->reserved_bytes);
}

uint32_t gpu_uses_find(const struct table *uses, const struct profile *profile, uint32_t labels) {
    struct gpu_use key = key_of(profile, labels);
    return table_find(uses, &key);
}

static void add_sample(struct gpu_use *use, const struct sample *sample) {
    use->idle_ns += sample->values[METRIC_IDLE];
    use->live_bytes += sample->values[METRIC_LIVE];
    use->reserved_bytes += sample_value(sample, METRIC_RESERVED);
    use->growth += sample_value(sample, METRIC_GROWTH);
    use->partial_peaks += sample_value(sample, METRIC_PARTIAL_PEAK);
}

int gpu_uses_build(struct table *uses, const struct profile *profile) {
    table_init(uses, offsetof(struct gpu_use, process), sizeof(struct gpu_use), NO_ID);
    struct profile_sizes sizes = profile_sizes(profile);
    // Neighbours mostly have the same labels.
    uint32_t labels = NO_ID;
    uint32_t use = NO_ID;
    for (uint32_t id = 0; id < sizes.points; id++) {
        const struct point *point = profile_point(profile, id);
        if (point->series >= SERIES_PAUSED && point->series < SERIES_KINDS)
            continue;
        use = point->labels == labels ? use : find_or_add(uses, profile, point->labels);
        labels = point->labels;
        if (use == NO_ID)
            return -ENOMEM;
        add_point(table_row(uses, use), point, profile_bucket(profile, point->bucket));
    }
    for (uint32_t id = 0; id < sizes.samples; id++) {
        const struct sample *sample = profile_sample(profile, id);
        if (!sample->values[METRIC_IDLE] && !sample_has_level(sample))
            continue;
        if (sample->labels != labels)
            use = gpu_uses_find(uses, profile, labels = sample->labels);
        if (use != NO_ID)
            add_sample(table_row(uses, use), sample);
    }
    for (uint32_t id = 0; id < uses->count; id++)
        conclude(table_row(uses, id));
    return count_sharers(uses);
}

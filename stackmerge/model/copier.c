#include "stackmerge/model/copier.h"

#include "base/release.h"

#include <errno.h>
#include <stdlib.h>

enum { BIAS = 2 }; // NO_ID wraps to 1

int copier_init(struct copier *copier, struct profile *into, const struct profile *from, int64_t shift_ns) {
    struct profile_sizes sizes = profile_sizes(from);
    *copier = (struct copier){.into = into, .from = from, .shift_ns = shift_ns};
    copier->frames =
        calloc((size_t)sizes.frames + sizes.stacks + sizes.label_sets + sizes.buckets + MAX_STACK_DEPTH,
               sizeof(uint32_t));
    if (!copier->frames)
        return -ENOMEM;
    copier->stacks = copier->frames + sizes.frames;
    copier->label_sets = copier->stacks + sizes.stacks;
    copier->buckets = copier->label_sets + sizes.label_sets;
    copier->path = copier->buckets + sizes.buckets;
    copier->stacks[ROOT_STACK] = ROOT_STACK + BIAS;
    for (enum measure_kind kind = 0; kind < MEASURE_LOSS; kind++)
        for (uint32_t id = 0; id < sizes.measures[kind]; id++)
            copier->measures[kind][id] =
                kind == MEASURE_METRIC && !profile_has_metric(from, id)
                    ? id
                    : profile_intern_measure(into, kind, *profile_measure(from, kind, id));
    return 0;
}

void copier_free(struct copier *copier) {
    release(copier->frames);
}

int copier_begin(struct copier *copier, const struct profile *from) {
    *copier = (struct copier){.into = profile_new(NULL)};
    return copier->into ? copier_init(copier, copier->into, from, 0) : -ENOMEM;
}

struct profile *copier_finish(struct copier *copier, int result) {
    if (result == 0)
        result = copier_add_gpus_and_losses(copier);
    copier_free(copier);
    if (result == 0)
        return copier->into;
    profile_free(copier->into);
    return NULL;
}

void copier_set_frame(struct copier *copier, uint32_t id, uint32_t copy) {
    copier->frames[id] = copy + BIAS;
}

void copier_set_bucket(struct copier *copier, uint32_t id, uint32_t copy) {
    copier->buckets[id] = copy + BIAS;
}

static uint32_t copy_frame(struct copier *copier, uint32_t id) {
    if (!copier->frames[id])
        copier->frames[id] = profile_intern_frame(copier->into, *profile_frame(copier->from, id)) + BIAS;
    return copier->frames[id] - BIAS;
}

uint32_t copier_stack(struct copier *copier, uint32_t id) {
    size_t depth = 0;
    for (; !copier->stacks[id]; id = profile_stack(copier->from, id)->parent)
        copier->path[depth++] = id;
    uint32_t copy = copier->stacks[id] - BIAS;
    while (depth) {
        id = copier->path[--depth];
        copy = profile_intern_stack(copier->into, copy,
                                    copy_frame(copier, profile_stack(copier->from, id)->frame));
        copier->stacks[id] = copy + BIAS;
    }
    return copy;
}

void copier_skip_frame(struct copier *copier, uint32_t stack) {
    copier->stacks[stack] = copier_stack(copier, profile_stack(copier->from, stack)->parent) + BIAS;
}

static uint32_t copy_labels(struct copier *copier, uint32_t id) {
    if (!copier->label_sets[id]) {
        struct label labels[MAX_LABELS];
        size_t count = profile_labels(copier->from, id, labels);
        if (copier->relabel)
            count = copier->relabel(labels, count, copier->relabelling);
        copier->label_sets[id] = profile_intern_labels(copier->into, labels, count) + BIAS;
    }
    return copier->label_sets[id] - BIAS;
}

static int64_t shifted(const struct copier *copier, int64_t time_ns) {
    time_ns += copier->shift_ns;
    return time_ns < 0 ? 0 : time_ns < LATEST_NS ? time_ns : LATEST_NS - 1;
}

static uint32_t copy_bucket(struct copier *copier, uint32_t id) {
    if (!copier->buckets[id]) {
        struct bucket bucket = *profile_bucket(copier->from, id);
        if (bucket.width_ns) {
            int64_t middle_ns = shifted(copier, bucket.start_ns + bucket.width_ns / 2);
            bucket.start_ns = middle_ns - middle_ns % bucket.width_ns;
        }
        copier->buckets[id] = profile_intern_bucket(copier->into, bucket) + BIAS;
    }
    return copier->buckets[id] - BIAS;
}

static int add_sample(struct copier *copier, struct sample sample, uint32_t labels, bool keeps_stack) {
    enum frame_kind leaf = profile_leaf(copier->from, sample.subject)->kind;
    sample.bucket = copy_bucket(copier, sample.bucket);
    sample.labels = labels;
    sample.stack = keeps_stack ? copier_stack(copier, sample.stack) : NO_ID;
    if (sample.stack == NO_ID)
        sample.stack = sample.subject = profile_other_stack(copier->into, leaf);
    else
        sample.subject = copier_stack(copier, sample.subject);
    struct sparse_value sparse[MAX_MEASURES];
    for (size_t i = 0; i < sample.sparse_count; i++) {
        sparse[i] = sample.sparse[i];
        sparse[i].metric = copier->measures[MEASURE_METRIC][sparse[i].metric];
    }
    sample.sparse = sparse;
    return profile_add_sample(copier->into, &sample);
}

int copier_add_sample(struct copier *copier, uint32_t id, enum copier_detail detail) {
    struct sample sample = *profile_sample(copier->from, id);
    struct sparse_value room[MAX_MEASURES];
    if (detail == COPY_LEVELS)
        sample = sample_split_levels(&sample, true, room);
    sample.stack = detail == COPY_SUBJECT ? sample.subject : sample.stack;
    uint32_t labels = NO_LABELS;
    if (sample.labels != NO_LABELS || copier->relabel)
        labels = detail == COPY_NEITHER ? NO_ID : copy_labels(copier, sample.labels);
    return add_sample(copier, sample, labels, detail != COPY_LABELS && detail != COPY_NEITHER);
}

int copier_add_relabelled(struct copier *copier, struct sample sample, uint32_t labels) {
    return add_sample(copier, sample, labels, true);
}

int copier_add_relabelled_point(struct copier *copier, struct point point, uint32_t labels) {
    point.series = copier->measures[MEASURE_SERIES][point.series];
    point.bucket = copy_bucket(copier, point.bucket);
    point.labels = labels;
    return profile_add_point(copier->into, point);
}

int copier_add_point(struct copier *copier, uint32_t id) {
    struct point point = *profile_point(copier->from, id);
    return copier_add_relabelled_point(copier, point, copy_labels(copier, point.labels));
}

int copier_add_process(struct copier *copier, struct process process) {
    process.start_ns = shifted(copier, process.start_ns);
    process.end_ns = shifted(copier, process.end_ns);
    process.heartbeat_ns = shifted(copier, process.heartbeat_ns);
    return profile_add_process(copier->into, process);
}

int copier_add_gpus_and_losses(struct copier *copier) {
    int result = 0;
    for (uint32_t id = 0; id < profile_sizes(copier->from).gpus && result == 0; id++)
        result = profile_add_gpu(copier->into, *profile_gpu(copier->from, id));
    return result < 0 ? result : profile_merge_losses(copier->into, copier->from);
}

int copier_add_all_but_samples(struct copier *copier) {
    struct profile_sizes sizes = profile_sizes(copier->from);
    int result = 0;
    for (uint32_t id = 0; id < sizes.processes && result == 0; id++)
        result = copier_add_process(copier, *profile_process(copier->from, id));
    for (uint32_t id = 0; id < sizes.points && result == 0; id++)
        result = copier_add_point(copier, id);
    return result < 0 ? result : copier_add_gpus_and_losses(copier);
}

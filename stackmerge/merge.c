// Adding one profile to another.
#include "profile.h"

#include <errno.h>
#include <stdlib.h>

// For each id in the source, the id in the target.
struct id_maps {
    uint32_t *frames, *stacks, *label_sets, *buckets;
};

static void map_ids(struct profile *into, const struct profile *from, const struct id_maps *maps) {
    struct profile_sizes sizes = profile_sizes(from);
    for (uint32_t id = 0; id < sizes.frames; id++)
        maps->frames[id] = profile_intern_frame(into, *profile_frame(from, id));
    maps->stacks[ROOT_STACK] = ROOT_STACK;
    for (uint32_t id = 1; id < sizes.stacks; id++) {
        const struct stack *stack = profile_stack(from, id);
        maps->stacks[id] =
            profile_intern_stack(into, maps->stacks[stack->parent], maps->frames[stack->frame]);
    }
    for (uint32_t id = 0; id < sizes.label_sets; id++) {
        struct label labels[MAX_LABELS];
        size_t count = profile_labels(from, id, labels);
        maps->label_sets[id] = profile_intern_labels(into, labels, count);
    }
    for (uint32_t id = 0; id < sizes.buckets; id++)
        maps->buckets[id] = profile_intern_bucket(into, *profile_bucket(from, id));
}

static int add_values(struct profile *into, const struct profile *from, const struct id_maps *maps) {
    struct profile_sizes sizes = profile_sizes(from);
    int result = 0;
    for (uint32_t id = 0; id < sizes.samples && result == 0; id++) {
        struct sample sample = *profile_sample(from, id);
        enum frame_kind leaf = profile_leaf(from, sample.stack)->kind;
        sample.bucket = maps->buckets[sample.bucket];
        sample.labels = maps->label_sets[sample.labels];
        sample.stack = maps->stacks[sample.stack];
        if (sample.stack == NO_ID)
            sample.stack = profile_other_stack(into, leaf);
        result = profile_add_sample(into, &sample);
    }
    for (uint32_t id = 0; id < sizes.points && result == 0; id++) {
        struct point point = *profile_point(from, id);
        point.bucket = maps->buckets[point.bucket];
        point.labels = maps->label_sets[point.labels];
        result = profile_add_point(into, point);
    }
    for (enum loss loss = 0; loss < LOSSES && result == 0; loss++)
        result = profile_add_loss(into, loss, profile_loss(from, loss));
    return result;
}

int profile_merge(struct profile *into, const struct profile *from) {
    struct profile_sizes sizes = profile_sizes(from);
    int result = 0;
    for (uint32_t id = 0; id < sizes.processes && result == 0; id++)
        result = profile_add_process(into, *profile_process(from, id));
    for (uint32_t id = 0; id < sizes.gpus && result == 0; id++)
        result = profile_add_gpu(into, *profile_gpu(from, id));
    if (result < 0)
        return result;

    struct id_maps maps;
    maps.frames =
        calloc((size_t)sizes.frames + sizes.stacks + sizes.label_sets + sizes.buckets, sizeof(uint32_t));
    if (!maps.frames)
        return -ENOMEM;
    maps.stacks = maps.frames + sizes.frames;
    maps.label_sets = maps.stacks + sizes.stacks;
    maps.buckets = maps.label_sets + sizes.label_sets;
    map_ids(into, from, &maps);
    result = add_values(into, from, &maps);
    free(maps.frames);
    return result;
}

#include "server/storage/excerpt.h"

#include "stackmerge/model/copier.h"
#include "stackmerge/state/process_state.h"

#include <errno.h>
#include <stdlib.h>

struct bucket excerpt_bucket(const struct profile *profile, uint32_t id, int64_t timeless_ns) {
    struct bucket bucket = *profile_bucket(profile, id);
    return bucket.width_ns
               ? bucket
               : (struct bucket){timeless_ns - timeless_ns % BUCKET_NS, BUCKET_NS, bucket.coverage};
}

struct placement {
    struct bucket bucket;
    enum portion portion;
    bool is_interned;
};

// A bucket is interned only once it has a value, since an empty one would stretch the profile's time.
static void use(struct copier *copier, struct placement *placements, uint32_t id) {
    if (!placements[id].is_interned)
        copier_set_bucket(copier, id, profile_intern_bucket(copier->into, placements[id].bucket));
    placements[id].is_interned = true;
}

static bool is_held(const struct copier *copier, const struct sample *sample) {
    return sample_has_level(sample) &&
           profile_find_process(copier->into, profile_label_value(copier->from, sample->labels, "process"));
}

static int copy_values(struct copier *copier, struct placement *placements, const bool *label_sets) {
    struct profile_sizes sizes = profile_sizes(copier->from);
    int result = 0;
    for (uint32_t id = 0; id < sizes.samples && result == 0; id++) {
        const struct sample *sample = profile_sample(copier->from, id);
        enum portion portion = label_sets[sample->labels] ? placements[sample->bucket].portion : PORTION_NONE;
        if (portion == PORTION_ALL || (portion == PORTION_HELD && is_held(copier, sample))) {
            use(copier, placements, sample->bucket);
            result = copier_add_sample(copier, id, portion == PORTION_ALL ? COPY_ALL : COPY_LEVELS);
        }
    }
    for (uint32_t id = 0; id < sizes.points && result == 0; id++) {
        const struct point *point = profile_point(copier->from, id);
        if (label_sets[point->labels] && placements[point->bucket].portion == PORTION_ALL) {
            use(copier, placements, point->bucket);
            result = copier_add_point(copier, id);
        }
    }
    for (uint32_t id = 0; id < sizes.gpus && result == 0; id++)
        result = profile_add_gpu(copier->into, *profile_gpu(copier->from, id));
    return result;
}

static int name_processes(const struct copier *copier) {
    int result = 0;
    for (uint32_t id = 0; id < profile_sizes(copier->from).label_sets && result == 0; id++) {
        const char *name = copier->label_sets[id] ? profile_label_value(copier->from, id, "process") : NULL;
        const struct process *named = profile_find_process(copier->from, name);
        if (named) {
            struct process process = *named;
            process.recorded_ns = 0;
            result = excerpt_add_process(copier->into, process);
        }
    }
    return result;
}

int excerpt_add(struct profile *into, const struct profile *from, const struct excerpt *excerpt) {
    uint32_t buckets = profile_sizes(from).buckets;
    struct placement *placements = calloc(buckets, sizeof *placements);
    struct selector selector = {0};
    struct copier copier = {0};
    int result = placements ? copier_init(&copier, into, from, 0) : -ENOMEM;
    if (result == 0)
        result = selector_init(&selector, from,
                               &(struct selection){0, INT64_MAX, excerpt->labels, excerpt->label_count});
    for (uint32_t id = 0; id < buckets && result == 0; id++) {
        struct placement *placement = &placements[id];
        placement->bucket = excerpt_bucket(from, id, excerpt->timeless_ns);
        placement->portion = excerpt->place(&placement->bucket, excerpt->context);
        if (placement->portion == PORTION_HELD)
            placement->bucket.coverage = 1; // what is held is exact
    }
    if (result == 0)
        result = copy_values(&copier, placements, selector.label_sets);
    if (result == 0 && excerpt->names_processes)
        result = name_processes(&copier);
    selector_free(&selector);
    copier_free(&copier);
    free(placements);
    return result;
}

int excerpt_add_process(struct profile *into, struct process process) {
    // The history keeps only heartbeats that explain a wait, or each segment would have all stacks of all
    // threads.
    struct activity_now now =
        process.heartbeat ? heartbeat_judge(process.heartbeat) : (struct activity_now){0};
    if (now.state != PROCESS_STUCK && now.state != PROCESS_WAITING && !now.launch)
        process.heartbeat = NULL;
    int result = profile_add_process(into, process);
    return result == -EOVERFLOW ? 0 : result; // it claims to have been recorded for centuries
}

static enum portion widen(struct bucket *bucket, const void *context) {
    const struct bucket *least = context;
    if (bucket->width_ns < least->width_ns)
        *bucket = (struct bucket){least->start_ns, least->width_ns, bucket->coverage};
    return PORTION_ALL;
}

int excerpt_add_widened(struct profile *into, const struct profile *from, struct bucket least) {
    int result = excerpt_add(into, from, &(struct excerpt){.place = widen, .context = &least});
    for (uint32_t id = 0; id < profile_sizes(from).processes && result == 0; id++)
        result = excerpt_add_process(into, *profile_process(from, id));
    return result < 0 ? result : profile_merge_losses(into, from);
}

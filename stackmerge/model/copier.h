// Copies samples and points from one profile to another, with only the stacks and labels that they refer to.
#pragma once

#include "stackmerge/model/profile.h"

struct copier {
    struct profile *into;
    const struct profile *from;
    int64_t shift_ns; // added to every time, to the nearest bucket
    // For each id in `from`, its id in `into` plus 2. So 0 is left for one that has not been copied.
    uint32_t *frames, *stacks, *label_sets, *buckets;
    uint32_t *path;
    uint32_t measures[MEASURE_LOSS][MAX_MEASURES]; // for each metric and series in `from`, its id in `into`
    // If set, it rewrites each label set, in room for MAX_LABELS, and returns the new count.
    size_t (*relabel)(struct label *labels, size_t count, const void *relabelling);
    const void *relabelling;
};

// What a sample keeps besides its values and its time. COPY_LEVELS is COPY_ALL with only its
// levels, and COPY_SUBJECT without the frames below its subject.
enum copier_detail { COPY_ALL, COPY_LABELS, COPY_NEITHER, COPY_LEVELS, COPY_SUBJECT };

// `from` must not change meanwhile. Returns 0 or -ENOMEM; call copier_free after either.
int copier_init(struct copier *copier, struct profile *into, const struct profile *from, int64_t shift_ns);
void copier_free(struct copier *copier);
// The same into a new profile, but call copier_finish after either. If `result` is 0, that adds the GPUs and
// the losses and returns the copy. On any failure it returns NULL.
int copier_begin(struct copier *copier, const struct profile *from);
struct profile *copier_finish(struct copier *copier, int result);
// Before anything that refers to it is added, these say what a frame or a bucket of `from` is to be in
// `into`.
void copier_set_frame(struct copier *copier, uint32_t id, uint32_t copy);
void copier_set_bucket(struct copier *copier, uint32_t id, uint32_t copy);
// The same: the stack is to be its parent, without its last frame. Call it for parents first.
void copier_skip_frame(struct copier *copier, uint32_t stack);
// Its id in `into`, or NO_ID.
uint32_t copier_stack(struct copier *copier, uint32_t id);
// These return what adding to a profile does. A sample without its stack goes under [other].
int copier_add_sample(struct copier *copier, uint32_t id, enum copier_detail detail);
int copier_add_point(struct copier *copier, uint32_t id);
// The same for a part of one, with a label set of `into`.
int copier_add_relabelled(struct copier *copier, struct sample sample, uint32_t labels);
int copier_add_relabelled_point(struct copier *copier, struct point point, uint32_t labels);
int copier_add_process(struct copier *copier, struct process process);
int copier_add_gpus_and_losses(struct copier *copier);
int copier_add_all_but_samples(struct copier *copier);

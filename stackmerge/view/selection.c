#include "stackmerge/view/selection.h"

#include "stackmerge/model/copier.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static int by_key(const void *left, const void *right) {
    return strcmp(((const struct label *)left)->key, ((const struct label *)right)->key);
}

static int by_key_then_value(const void *left, const void *right) {
    int order = by_key(left, right);
    return order ? order : strcmp(((const struct label *)left)->value, ((const struct label *)right)->value);
}

// `wanted` is sorted.
static void mark_label_sets(bool *marks, const struct profile *profile, const struct label *wanted,
                            size_t count) {
    size_t keys = 0;
    for (size_t i = 0; i < count; i++)
        keys += i == 0 || by_key(&wanted[i - 1], &wanted[i]) != 0;
    for (uint32_t id = 0; id < profile_sizes(profile).label_sets; id++) {
        struct label labels[MAX_LABELS];
        size_t met = 0;
        for (size_t i = keys ? profile_labels(profile, id, labels) : 0; i > 0; i--)
            met += bsearch(&labels[i - 1], wanted, count, sizeof *wanted, by_key_then_value) != NULL;
        marks[id] = met == keys;
    }
}

int selector_init(struct selector *selector, const struct profile *profile,
                  const struct selection *selection) {
    struct profile_sizes sizes = profile_sizes(profile);
    selector->buckets = calloc((size_t)sizes.buckets + sizes.label_sets, sizeof(bool));
    struct label *wanted = calloc(selection->label_count + 1, sizeof *wanted);
    if (!selector->buckets || !wanted) {
        free(wanted);
        return -ENOMEM;
    }
    selector->label_sets = selector->buckets + sizes.buckets;
    for (size_t i = 0; i < selection->label_count; i++)
        wanted[i] = selection->labels[i];
    qsort(wanted, selection->label_count, sizeof *wanted, by_key_then_value);
    mark_label_sets(selector->label_sets, profile, wanted, selection->label_count);
    free(wanted);

    selector->buckets[TIMELESS] = selection->from_ns <= 0 && selection->to_ns == INT64_MAX;
    for (uint32_t id = TIMELESS + 1; id < sizes.buckets; id++) {
        const struct bucket *bucket = profile_bucket(profile, id);
        selector->buckets[id] =
            bucket->start_ns <= selection->to_ns && bucket->start_ns + bucket->width_ns > selection->from_ns;
    }
    return 0;
}

void selector_free(struct selector *selector) {
    free(selector->buckets);
}

bool selector_takes(const struct selector *selector, uint32_t bucket, uint32_t labels) {
    return selector->buckets[bucket] && selector->label_sets[labels];
}

void selection_widen(struct selection *selection, const struct profile *profile) {
    struct selection asked = *selection;
    for (uint32_t id = TIMELESS + 1; id < profile_sizes(profile).buckets; id++) {
        const struct bucket *bucket = profile_bucket(profile, id);
        int64_t last_ns = bucket->start_ns + bucket->width_ns - 1;
        if (bucket->start_ns > asked.to_ns || last_ns < asked.from_ns)
            continue;
        selection->from_ns = bucket->start_ns < selection->from_ns ? bucket->start_ns : selection->from_ns;
        selection->to_ns = last_ns > selection->to_ns ? last_ns : selection->to_ns;
    }
}

// The process as far as it lies in the range, so that busy time stays a share of the right whole.
static struct process clip(struct process process, const struct selection *selection) {
    int64_t start_ns = process.start_ns > selection->from_ns ? process.start_ns : selection->from_ns;
    int64_t end_ns = process.end_ns < selection->to_ns ? process.end_ns : selection->to_ns;
    if (end_ns - start_ns < process.recorded_ns)
        process.recorded_ns = end_ns > start_ns ? end_ns - start_ns : 0;
    if (process.end_ns > selection->to_ns)
        process.heartbeat = NULL;
    return process;
}

static int copy_processes(struct copier *copier, const struct selection *selection) {
    struct table named; // a profile's strings are interned, so their addresses stand for them
    table_init(&named, sizeof(const char *), sizeof(const char *), NO_ID);
    struct profile_sizes sizes = profile_sizes(copier->from);
    int result = 0;
    for (uint32_t id = 0; id < sizes.label_sets && result == 0; id++) {
        const char *process =
            copier->label_sets[id] ? profile_label_value(copier->from, id, "process") : NULL;
        result = process && table_intern(&named, (const void *)&process) == NO_ID ? -ENOMEM : 0;
    }
    for (uint32_t id = 0; id < sizes.processes && result == 0; id++) {
        const struct process *process = profile_process(copier->from, id);
        if (table_find(&named, (const void *)&process->id) != NO_ID)
            result = copier_add_process(copier, clip(*process, selection));
    }
    table_clear(&named);
    return result;
}

static bool is_earlier(const struct profile *profile, uint32_t bucket, const struct selection *selection) {
    return profile_bucket(profile, bucket)->start_ns < selection->from_ns;
}

// What is held is exact, so its bucket must not make the part an estimate.
static int copy_held(struct copier *copier, uint32_t id) {
    uint32_t earlier = profile_sample(copier->from, id)->bucket;
    struct bucket bucket = *profile_bucket(copier->from, earlier);
    bucket.coverage = 1;
    copier_set_bucket(copier, earlier, profile_intern_bucket(copier->into, bucket));
    return copier_add_sample(copier, id, COPY_LEVELS);
}

int selection_copy(struct profile *into, const struct profile *from, const struct selection *selection,
                   const bool *stacks) {
    struct profile_sizes sizes = profile_sizes(from);
    struct selector selector = {0};
    struct copier copier;
    int result = copier_init(&copier, into, from, 0);
    if (result == 0)
        result = selector_init(&selector, from, selection);
    for (uint32_t id = 0; id < sizes.samples && result == 0; id++) {
        const struct sample *sample = profile_sample(from, id);
        if (!selector.label_sets[sample->labels] || (stacks && !stacks[sample->stack]))
            continue;
        if (selector.buckets[sample->bucket])
            result = copier_add_sample(&copier, id, COPY_ALL);
        else if (sample_has_level(sample) && is_earlier(from, sample->bucket, selection))
            result = copy_held(&copier, id);
    }
    for (uint32_t id = 0; id < sizes.points && result == 0 && !stacks; id++)
        if (selector_takes(&selector, profile_point(from, id)->bucket, profile_point(from, id)->labels))
            result = copier_add_point(&copier, id);
    if (result == 0)
        result = copy_processes(&copier, selection);
    if (result == 0)
        result = copier_add_gpus_and_losses(&copier);
    selector_free(&selector);
    copier_free(&copier);
    return result;
}

#include "outline.h"

#include "copier.h"

#include <errno.h>
#include <string.h>

enum { MOST_BUCKETS = 512, FEWEST_BUCKETS = 4, TOO_LARGE = 1 };

struct widths {
    int64_t within_ns, around_ns;
};

// The narrowest width of which about `buckets` cover the time.
static int64_t width_for(int64_t span_ns, uint32_t buckets) {
    int64_t width_ns = BUCKET_NS;
    while (width_ns < span_ns / buckets && width_ns < LATEST_NS)
        width_ns *= 2;
    return width_ns;
}

static bool holds(struct bucket bucket, int64_t time_ns) {
    return bucket.start_ns < time_ns && time_ns < bucket.start_ns + bucket.width_ns;
}

static struct bucket widen(struct bucket bucket, const struct outline_shape *shape, struct widths widths) {
    bool has_range = shape->from_ns < shape->to_ns;
    bool within = shape->from_ns <= bucket.start_ns && bucket.start_ns < shape->to_ns;
    while (bucket.width_ns < (within ? widths.within_ns : widths.around_ns)) {
        struct bucket wider = {bucket.start_ns - bucket.start_ns % (2 * bucket.width_ns), 2 * bucket.width_ns,
                               bucket.coverage};
        if (has_range && (holds(wider, shape->from_ns) || holds(wider, shape->to_ns)))
            break;
        bucket = wider;
    }
    return bucket;
}

static size_t drop_labels(struct label *labels, size_t count, const void *keys) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const char *const *key = keys;
        while (*key && strcmp(*key, labels[i].key) != 0)
            key++;
        if (!*key)
            labels[kept++] = labels[i];
    }
    return kept;
}

// Returns 0, TOO_LARGE or -ENOMEM.
static int fill(struct profile *into, const struct profile *from, const struct outline_shape *shape,
                uint32_t buckets) {
    struct profile_sizes sizes = profile_sizes(from);
    struct time_span span = profile_span(from);
    struct widths widths = {width_for(shape->to_ns - shape->from_ns, buckets),
                            width_for(span.end_ns - span.start_ns, buckets)};
    widths.within_ns = widths.within_ns < widths.around_ns ? widths.within_ns : widths.around_ns;
    struct copier copier;
    int result = copier_init(&copier, into, from, 0);
    copier.relabel = shape->dropped_keys ? drop_labels : NULL;
    copier.relabelling = shape->dropped_keys;
    for (uint32_t id = TIMELESS + 1; id < sizes.buckets && result == 0; id++)
        copier_set_bucket(&copier, id,
                          profile_intern_bucket(into, widen(*profile_bucket(from, id), shape, widths)));
    for (uint32_t id = 0; id < sizes.samples && result == 0; id++) {
        result = copier_add_sample(&copier, id, COPY_ALL);
        if (profile_sizes(into).samples > shape->max_samples && buckets > FEWEST_BUCKETS)
            result = TOO_LARGE;
    }
    if (result == 0)
        result = copier_add_all_but_samples(&copier);
    copier_free(&copier);
    return result;
}

struct profile *outline_new(const struct profile *profile, const struct outline_shape *shape) {
    struct time_span span = profile_span(profile);
    uint32_t buckets = MOST_BUCKETS;
    while (buckets > FEWEST_BUCKETS && buckets / 2 * BUCKET_NS >= span.end_ns - span.start_ns)
        buckets /= 2; // these would all give the same
    struct profile *outline = profile_new(NULL);
    int result = outline ? TOO_LARGE : -ENOMEM;
    for (; result == TOO_LARGE; buckets /= 2) {
        profile_reset(outline);
        result = fill(outline, profile, shape, buckets);
    }
    if (result == 0)
        return outline;
    profile_free(outline);
    return NULL;
}

#include "stackmerge/history/downsample.h"

#include "stackmerge/history/resolution.h"
#include "stackmerge/model/copier.h"

#include <errno.h>
#include <string.h>

enum { MOST_BUCKETS = 512, FEWEST_BUCKETS = 4, TOO_LARGE = 1 };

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
static int fill(struct profile *into, const struct profile *from, const struct downsample_shape *shape,
                uint32_t buckets) {
    struct profile_sizes sizes = profile_sizes(from);
    struct resolution resolution = resolution_of(shape->from_ns, shape->to_ns, profile_span(from), buckets);
    struct copier copier;
    int result = copier_init(&copier, into, from, 0);
    copier.relabel = shape->dropped_keys ? drop_labels : NULL;
    copier.relabelling = shape->dropped_keys;
    for (uint32_t id = TIMELESS + 1; id < sizes.buckets && result == 0; id++)
        copier_set_bucket(
            &copier, id,
            profile_intern_bucket(into, resolution_widen(&resolution, *profile_bucket(from, id))));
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

struct profile *downsample_new(const struct profile *profile, const struct downsample_shape *shape) {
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

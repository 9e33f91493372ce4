// Adding one profile to another.
#include "stackmerge/model/copier.h"
#include "stackmerge/model/profile_internal.h"

#include <errno.h>

static bool sums_fit(const int64_t *left, const int64_t *right, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (left[i] > INT64_MAX - right[i])
            return false;
    return true;
}

bool profile_can_take(const struct profile *into, const struct profile *from) {
    return sums_fit(into->magnitudes, from->magnitudes, METRICS) &&
           sums_fit(into->series_magnitudes, from->series_magnitudes, SERIES_KINDS) &&
           sums_fit(&into->duration_count, &from->duration_count, 1) &&
           sums_fit(&into->loss_total, &from->loss_total, 1);
}

int profile_merge_shifted(struct profile *into, const struct profile *from, int64_t shift_ns) {
    // Fractions of folded counts give way to a sum that needs their room.
    if (!into->folded.places && !from->folded.places && !profile_can_take(into, from))
        return -EOVERFLOW;
    struct profile_sizes sizes = profile_sizes(from);
    struct copier copier;
    int result = copier_init(&copier, into, from, shift_ns);
    for (uint32_t id = 0; id < sizes.samples && result == 0; id++)
        result = copier_add_sample(&copier, id, COPY_ALL);
    if (result == 0)
        result = copier_add_all_but_samples(&copier);
    copier_free(&copier);
    return result;
}

int profile_merge(struct profile *into, const struct profile *from) {
    return profile_merge_shifted(into, from, 0);
}

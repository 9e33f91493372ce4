#include "stackmerge/analysis/ranks/rank_weights.h"

static double overlap(const struct stay *stay, const struct bucket *bucket) {
    int64_t end_ns = bucket->start_ns + bucket->width_ns;
    double from = (double)(stay->start_ns > bucket->start_ns ? stay->start_ns - bucket->start_ns : 0);
    double to = (double)((stay->end_ns < end_ns ? stay->end_ns : end_ns) - bucket->start_ns);
    return to > from ? to - from : 0;
}

void rank_weights_find(struct stay *stays, size_t count, const struct profile *profile,
                       const double *own_ns) {
    struct stay all = {INT64_MAX, 0, 0};
    for (size_t i = 0; i < count; i++) {
        all.start_ns = stays[i].start_ns < all.start_ns ? stays[i].start_ns : all.start_ns;
        all.end_ns = stays[i].end_ns > all.end_ns ? stays[i].end_ns : all.end_ns;
        stays[i].presence = 0;
    }
    for (uint32_t id = TIMELESS + 1, buckets = profile_sizes(profile).buckets; id < buckets; id++) {
        const struct bucket *bucket = profile_bucket(profile, id);
        double recorded_ns = 0;
        for (size_t i = 0; i < count && own_ns[id] > 0; i++)
            recorded_ns += overlap(&stays[i], bucket);
        if (recorded_ns <= 0)
            continue;
        for (size_t i = 0; i < count; i++)
            stays[i].presence += overlap(&stays[i], bucket) * own_ns[id] / recorded_ns;
        all.presence += overlap(&all, bucket) * own_ns[id] / recorded_ns;
    }
    for (size_t i = 0; i < count; i++)
        stays[i].presence = all.presence > 0 ? stays[i].presence / all.presence : 1;
}

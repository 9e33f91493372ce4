#include "grain.h"

// The narrowest width of which about `buckets` cover the time.
static int64_t width_for(int64_t span_ns, uint32_t buckets) {
    int64_t width_ns = BUCKET_NS;
    while (width_ns < span_ns / buckets && width_ns < LATEST_NS)
        width_ns *= 2;
    return width_ns;
}

struct grain grain_of(int64_t from_ns, int64_t to_ns, struct time_span span, uint32_t buckets) {
    int64_t within_ns = width_for(to_ns - from_ns, buckets);
    int64_t around_ns = width_for(span.end_ns - span.start_ns, buckets);
    return (struct grain){from_ns, to_ns, within_ns < around_ns ? within_ns : around_ns, around_ns};
}

static bool holds(struct bucket bucket, int64_t time_ns) {
    return bucket.start_ns < time_ns && time_ns < bucket.start_ns + bucket.width_ns;
}

bool grain_allows(const struct grain *grain, struct bucket bucket) {
    if (grain->from_ns < grain->to_ns && (holds(bucket, grain->from_ns) || holds(bucket, grain->to_ns)))
        return false;
    bool within = grain->from_ns <= bucket.start_ns && bucket.start_ns < grain->to_ns;
    return bucket.width_ns <= (within ? grain->within_ns : grain->around_ns);
}

struct bucket grain_widen(const struct grain *grain, struct bucket bucket) {
    while (bucket.width_ns < LATEST_NS) {
        struct bucket wider = {bucket.start_ns - bucket.start_ns % (2 * bucket.width_ns), 2 * bucket.width_ns,
                               bucket.coverage};
        if (!grain_allows(grain, wider))
            break;
        bucket = wider;
    }
    return bucket;
}

#include "stackmerge/history/resolution.h"

// The narrowest width of which about `buckets` cover the time.
static int64_t width_for(int64_t span_ns, uint32_t buckets) {
    int64_t width_ns = BUCKET_NS;
    while (width_ns < span_ns / buckets && width_ns < LATEST_NS)
        width_ns *= 2;
    return width_ns;
}

struct resolution resolution_of(int64_t from_ns, int64_t to_ns, struct time_span span, uint32_t buckets) {
    int64_t within_ns = width_for(to_ns - from_ns, buckets);
    int64_t around_ns = width_for(span.end_ns - span.start_ns, buckets);
    return (struct resolution){from_ns, to_ns, within_ns < around_ns ? within_ns : around_ns, around_ns};
}

static bool holds(struct bucket bucket, int64_t time_ns) {
    return bucket.start_ns < time_ns && time_ns < bucket.start_ns + bucket.width_ns;
}

bool resolution_allows(const struct resolution *resolution, struct bucket bucket) {
    if (resolution->from_ns < resolution->to_ns &&
        (holds(bucket, resolution->from_ns) || holds(bucket, resolution->to_ns)))
        return false;
    bool within = resolution->from_ns <= bucket.start_ns && bucket.start_ns < resolution->to_ns;
    return bucket.width_ns <= (within ? resolution->within_ns : resolution->around_ns);
}

struct bucket resolution_widen(const struct resolution *resolution, struct bucket bucket) {
    while (bucket.width_ns < LATEST_NS) {
        struct bucket wider = {bucket.start_ns - bucket.start_ns % (2 * bucket.width_ns), 2 * bucket.width_ns,
                               bucket.coverage};
        if (!resolution_allows(resolution, wider))
            break;
        bucket = wider;
    }
    return bucket;
}

#include "stackmerge/model/margin.h"

#include "base/rounding.h"

#include <sys/param.h>

enum { LEAST_PAIRS = 2 };

struct margin_slots margin_slots_of(const struct profile *profile) {
    struct time_span span = {0};
    int64_t width_ns = 0;
    for (uint32_t id = 0; id < profile_sizes(profile).buckets; id++) {
        const struct bucket *bucket = profile_bucket(profile, id);
        if (bucket->coverage < 1) {
            time_span_add_bucket(&span, bucket);
            width_ns = MAX(width_ns, MAX(bucket->width_ns, BUCKET_NS));
        }
    }
    while (width_ns && (span.end_ns - 1) / width_ns - span.start_ns / width_ns >= MARGIN_SLOTS)
        width_ns *= 2;
    return (struct margin_slots){width_ns ? span.start_ns - span.start_ns % width_ns : 0, width_ns};
}

int margin_slot(struct margin_slots slots, const struct bucket *bucket) {
    if (bucket->coverage >= 1 || !slots.width_ns)
        return -1;
    return bucket->width_ns ? (int)((bucket->start_ns - slots.start_ns) / slots.width_ns) : 0;
}

// What more samples do not remove: a recorded launch is not quite like the others. docs/measurements.md has
// the method.
static double bias_of(enum metric metric) {
    return metric == METRIC_IDLE ? 0.1 : metric == METRIC_HOST_TIME ? 0.05 : 0.01;
}

// The first and last slot of a stretch of work are only partly filled, so they are compared with none.
int64_t margin_of(const struct margin_tally *tally, uint64_t sampled, enum metric metric) {
    uint64_t inner = sampled & sampled << 1 & sampled >> 1;
    double sum = 0;
    double most = 0;
    double squares = 0;
    int pairs = 0;
    for (int slot = 0; slot < MARGIN_SLOTS; slot++) {
        double value = tally->by_slot[slot];
        sum += value;
        most = inner >> slot & 1 ? MAX(most, value) : most;
        if ((inner & inner << 1) >> slot & 1) {
            squares += (value - tally->by_slot[slot - 1]) * (value - tally->by_slot[slot - 1]);
            pairs++;
        }
    }
    if (pairs < LEAST_PAIRS)
        return rounded(sum);
    double variance = __builtin_popcountll(sampled) * squares / pairs / 2;
    for (int slot = 0; slot < MARGIN_SLOTS; slot++)
        if (tally->by_slot[slot] > most)
            variance += (tally->by_slot[slot] - most) * (tally->by_slot[slot] - most);
    double quantile = 2 + 4.0 / pairs; // about Student's
    double bias = sum * bias_of(metric);
    return square_root(quantile * quantile * variance + bias * bias);
}

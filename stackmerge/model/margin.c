#include "stackmerge/model/margin.h"

#include "base/rounding.h"

#include <sys/param.h>

// How many times a window's alike launches multiply the variance: as a rule, and at most.
#define USUAL_DESIGN_EFFECT 4.0
#define MOST_DESIGN_EFFECT 16.0

enum { LEAST_PAIRS = 4 };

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

// Where that was not recorded: no draw stands for more than the bucket's coverage allows.
static double count_variance(const struct profile *profile, const struct sample *sample) {
    if (profile_has_metric(profile, METRIC_COUNT_VARIANCE))
        return (double)sample_value(sample, METRIC_COUNT_VARIANCE);
    double weight = 1 / MAX(profile_bucket(profile, sample->bucket)->coverage, 1.0 / UINT16_MAX);
    double count = sample->durations.count ? (double)sample->durations.count : weight;
    return count * (MIN(count, weight) - 1);
}

// A part of a gap that ends elsewhere has no count, and is taken for one draw.
void margin_add(struct margin_tally *tally, const struct profile *profile, const struct sample *sample,
                int slot, enum metric metric) {
    double value = (double)sample_value(sample, metric);
    double count = (double)sample->durations.count;
    double variance = count_variance(profile, sample);
    tally->by_slot[slot] += (float)value;
    tally->variance += variance > 0 ? value * value * variance / MAX(count * count, variance) : 0;
}

// What more samples do not remove: a recorded launch is not quite like the others.
static double bias_of(enum metric metric) {
    return metric == METRIC_IDLE ? 0.1 : metric == METRIC_HOST_TIME ? 0.05 : 0.01;
}

// The square of the margin, or -1 with too few slots. The first and last slot of a stretch of work are only
// partly filled, so they are compared with none.
static double square_by_slots(const struct margin_tally *tally, uint64_t sampled) {
    uint64_t inner = sampled & sampled << 1 & sampled >> 1;
    double most = 0;
    double squares = 0;
    int pairs = 0;
    for (int slot = 0; slot < MARGIN_SLOTS; slot++) {
        double value = tally->by_slot[slot];
        most = inner >> slot & 1 ? MAX(most, value) : most;
        if ((inner & inner << 1) >> slot & 1) {
            squares += (value - tally->by_slot[slot - 1]) * (value - tally->by_slot[slot - 1]);
            pairs++;
        }
    }
    if (pairs < LEAST_PAIRS)
        return -1;
    double variance = __builtin_popcountll(sampled) * squares / pairs / 2;
    for (int slot = 0; slot < MARGIN_SLOTS; slot++)
        if (tally->by_slot[slot] > most)
            variance += (tally->by_slot[slot] - most) * (tally->by_slot[slot] - most);
    double quantile = 2 + 4.0 / pairs; // about Student's
    return quantile * quantile * variance;
}

int64_t margin_of(const struct margin_tally *tally, uint64_t sampled, enum metric metric) {
    double sum = 0;
    for (int slot = 0; slot < MARGIN_SLOTS; slot++)
        sum += tally->by_slot[slot];
    double by_draws = 2 * 2 * tally->variance;
    double by_slots = square_by_slots(tally, sampled);
    double square =
        by_slots < 0 ? USUAL_DESIGN_EFFECT * by_draws : MIN(by_slots, MOST_DESIGN_EFFECT * by_draws);
    double bias = tally->variance > 0 ? sum * bias_of(metric) : 0;
    return square_root(MIN(square + bias * bias, sum * sum));
}

int64_t margin_at_most(int64_t sum, double draws) {
    return square_root((double)sum * (double)sum * MIN(MOST_DESIGN_EFFECT * 2 * 2 / draws, 1));
}

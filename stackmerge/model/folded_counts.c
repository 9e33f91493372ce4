#include "stackmerge/model/folded_counts.h"

#include "stackmerge/model/profile_internal.h"

#include <errno.h>

void folded_counts_begin(struct profile *profile) {
    profile->folded.has_begun = true;
}

static int64_t value_of(struct decimal count, int places) {
    return decimal_times((struct decimal){count.digits, count.exponent + places}, 1);
}

static void set_places(struct profile *profile, int places) {
    int64_t total = 0;
    for (uint32_t id = 0; id < profile->samples.count; id++) {
        int64_t *value = &((struct sample *)table_row(&profile->samples, id))->values[METRIC_FOLDED];
        *value = value_of(folded_counts_number(profile, METRIC_FOLDED, *value), places);
        total += *value;
    }
    profile->magnitudes[METRIC_FOLDED] = total;
    profile->folded.places = places;
}

static bool has_room(const struct profile *profile, struct decimal count, int places) {
    int64_t total =
        value_of(folded_counts_number(profile, METRIC_FOLDED, profile->magnitudes[METRIC_FOLDED]), places);
    int64_t value = value_of(count, places);
    return total >= 0 && value >= 0 && value <= INT64_MAX - total;
}

int folded_counts_add(struct profile *profile, struct sample sample, struct decimal count) {
    folded_counts_begin(profile);
    int places = decimal_places(count) < MAX_FOLDED_PLACES ? decimal_places(count) : MAX_FOLDED_PLACES;
    if (places < profile->folded.places || profile->folded.is_full)
        places = profile->folded.places;
    for (; !has_room(profile, count, places); places--) {
        if (!places)
            return -EOVERFLOW;
        profile->folded.is_full = true;
    }
    if (places != profile->folded.places)
        set_places(profile, places);
    sample.values[METRIC_FOLDED] = value_of(count, places);
    return profile_add_sample(profile, &sample);
}

int folded_counts_places(const struct profile *profile) {
    return profile->folded.places;
}

struct decimal folded_counts_number(const struct profile *profile, enum metric metric, int64_t value) {
    return (struct decimal){(uint64_t)value, metric == METRIC_FOLDED ? -profile->folded.places : 0};
}

const char *folded_counts_unit(int places) {
    static const char *const parts[MAX_FOLDED_PLACES] = {
        "unknown/10",      "unknown/100",      "unknown/1000",      "unknown/10000",     "unknown/100000",
        "unknown/1000000", "unknown/10000000", "unknown/100000000", "unknown/1000000000"};
    return places ? parts[places - 1] : metric_infos[METRIC_FOLDED].unit;
}

bool folded_counts_are_mixed(const struct profile *profile) {
    for (enum metric metric = 0; metric < METRICS && profile->folded.has_begun; metric++)
        if (metric != METRIC_FOLDED && profile_has_metric(profile, metric))
            return true;
    return false;
}

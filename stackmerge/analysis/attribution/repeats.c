#include "stackmerge/analysis/attribution/repeats.h"

#include <errno.h>
#include <stdlib.h>

struct tally {
    uint64_t shape;
    const char *process; // the key, with that. Each process warms up, so each must repeat it
    int64_t count;
};

// NULL without memory.
static struct tally *tally_of(struct table *tallies, const struct repeats *repeats,
                              const struct profile *profile, const struct sample *sample) {
    uint32_t row =
        table_intern(tallies, &(struct tally){repeats->places[sample->subject].shape,
                                              profile_label_value(profile, sample->labels, "process"), 0});
    return row == NO_ID ? NULL : table_row(tallies, row);
}

// What happened once does not recur for having been scaled up.
static int64_t times_seen(const struct profile *profile, const struct sample *sample) {
    double coverage = profile_bucket(profile, sample->bucket)->coverage;
    int64_t count = sample->durations.count;
    return coverage < 1 && count ? (int64_t)((double)(count - 1) * coverage) + 1 : count;
}

int repeats_count(struct repeats *repeats, const struct profile *profile) {
    struct profile_sizes sizes = profile_sizes(profile);
    *repeats = (struct repeats){stack_places_new(profile),
                                calloc((size_t)sizes.samples + 1, sizeof *repeats->recurs)};
    if (!repeats->places || !repeats->recurs)
        return -ENOMEM;
    struct table tallies;
    table_init(&tallies, offsetof(struct tally, count), sizeof(struct tally), NO_ID);
    int result = 0;
    for (int is_counted = false; is_counted <= true; is_counted++) {
        for (uint32_t id = 0; id < sizes.samples && result == 0; id++) {
            const struct sample *sample = profile_sample(profile, id);
            struct tally *tally = tally_of(&tallies, repeats, profile, sample);
            if (!tally)
                result = -ENOMEM;
            else if (!is_counted)
                tally->count += times_seen(profile, sample);
            else
                repeats->recurs[id] =
                    tally->count >=
                    (int64_t)MIN_REPEATS * (tally->process || !sizes.processes ? 1 : sizes.processes);
        }
    }
    table_clear(&tallies);
    return result;
}

void repeats_free(struct repeats *repeats) {
    free(repeats->places);
    free(repeats->recurs);
}

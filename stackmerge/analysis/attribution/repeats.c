#include "stackmerge/analysis/attribution/repeats.h"

#include "base/hash.h"

#include <errno.h>
#include <stdlib.h>

enum { MIN_REPEATS = 5 };

struct tally {
    uint64_t shape;
    const char *process; // the key, with that. Each process warms up, so each must repeat it
    int64_t count;
};

// NULL without memory.
static struct tally *tally_of(struct table *tallies, const struct repeats *repeats,
                              const struct profile *profile, const struct sample *sample) {
    uint32_t row =
        table_intern(tallies, &(struct tally){repeats->shapes[sample->subject],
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
    *repeats = (struct repeats){calloc(sizes.stacks, sizeof *repeats->shapes),
                                calloc((size_t)sizes.samples + 1, sizeof *repeats->recurs)};
    if (!repeats->shapes || !repeats->recurs)
        return -ENOMEM;
    for (uint32_t id = ROOT_STACK + 1; id < sizes.stacks; id++) {
        const struct stack *stack = profile_stack(profile, id);
        uint64_t above = repeats->shapes[stack->parent];
        repeats->shapes[id] =
            profile_leaf(profile, id)->kind == FRAME_RANGE ? above : hash_mix(above, stack->frame);
    }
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
    free(repeats->shapes);
    free(repeats->recurs);
}

#include "stackmerge/analysis/attribution/time_use.h"

#include "stackmerge/analysis/attribution/mpi_gaps.h"
#include "stackmerge/rules/frame_role.h"
#include "stackmerge/rules/framework.h"
#include "stackmerge/timeline/idle.h"
#include "stackmerge/timeline/phases/phases.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define LONG_STALL_NS (5 * SECOND)

// By stack: the strongest among its frames'.
static uint8_t *find_collective_roles(const struct profile *profile) {
    uint32_t count = profile_sizes(profile).stacks;
    uint8_t *roles = calloc(count, sizeof *roles);
    for (uint32_t id = ROOT_STACK + 1; roles && id < count; id++) {
        uint8_t own = (uint8_t)frame_collective_role(profile_leaf(profile, id));
        uint8_t above = roles[profile_stack(profile, id)->parent];
        roles[id] = own > above ? own : above;
    }
    return roles;
}

// By stack: whether it has a stall that holds up the other ranks, even if it comes only once.
static bool *find_long_stalls(const struct profile *profile) {
    bool *is_long = calloc(profile_sizes(profile).stacks, sizeof *is_long);
    for (uint32_t id = 0; is_long && id < profile_sizes(profile).samples; id++) {
        const struct sample *sample = profile_sample(profile, id);
        if (sample->values[METRIC_IDLE] &&
            (sample->durations.max >= LONG_STALL_NS ||
             profile_stack_is_under(profile, sample->stack, MARKER_UNFINISHED)))
            is_long[sample->subject] = true;
    }
    return is_long;
}

// A gap before the launch that begins a collective is the rank's own: it came late.
static enum time_use use_of(const struct time_uses *uses, uint32_t id, enum collective_role role,
                            const bool *is_long) {
    const struct profile *profile = uses->rows->profile;
    const struct sample *sample = profile_sample(profile, id);
    const struct frame *leaf = profile_leaf(profile, sample->subject);
    const char *thread = profile_label_value(profile, sample->labels, "thread");
    if (thread && rule_matches(COLLECTIVE_THREADS, thread)) // that tells where a library has no symbols
        role = COLLECTIVE_WITHIN;
    if (frame_kind_is_operation(leaf->kind))
        return role == COLLECTIVE_WITHIN ? USE_COLLECTIVE : USE_WORK;
    if (frame_kind_subject(leaf->kind) != SUBJECT_GAP)
        return USE_NONE;
    if (uses->by_sample[id].line == NO_ID)
        return strcmp(leaf->name, IDLE_QUEUED) == 0 ? USE_QUEUED : USE_NONE;
    if (is_long[sample->subject] && phase_of(profile, sample->labels) == PHASE_PAUSE)
        return role != COLLECTIVE_NONE || stack_waits_for_ranks(profile, sample->stack) ? USE_COLLECTIVE
                                                                                        : USE_IDLE;
    if (!uses->repeats.recurs[id])
        return USE_ONE_OFF;
    return role == COLLECTIVE_NONE ? USE_IDLE : USE_COLLECTIVE;
}

int time_uses_build(struct time_uses *uses, struct rows *rows) {
    const struct profile *profile = rows->profile;
    uint32_t count = profile_sizes(profile).samples;
    *uses = (struct time_uses){rows, .by_sample = calloc((size_t)count + 1, sizeof *uses->by_sample)};
    uint8_t *roles = find_collective_roles(profile);
    bool *is_long = find_long_stalls(profile);
    int result = roles && is_long && uses->by_sample ? repeats_count(&uses->repeats, profile) : -ENOMEM;
    for (uint32_t id = 0; id < count && result == 0; id++) {
        const struct sample *sample = profile_sample(profile, id);
        enum subject subject = profile_subject(profile, sample);
        struct sample_rows found = IN_NO_ROWS;
        result = rows_of_sample(rows, sample, &found);
        uses->by_sample[id] =
            (struct sample_use){USE_NONE, found.line, subject == SUBJECT_GAP ? found.leaf : NO_ID,
                                sample->values[subject_time(subject)], 0};
        uses->by_sample[id].use = use_of(uses, id, roles[sample->subject], is_long);
    }
    free(is_long);
    free(roles);
    return result < 0 ? result : mpi_gaps_find(uses);
}

void time_uses_free(struct time_uses *uses) {
    repeats_free(&uses->repeats);
    free(uses->by_sample);
}

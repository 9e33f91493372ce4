#include "stackmerge/analysis/attribution/estimates.h"

#include "stackmerge/timeline/idle.h"

static bool is_exact(const struct rows *rows, const struct sample *sample) {
    return idle_is_at_an_end(rows->profile, sample->subject) ||
           (profile_subject(rows->profile, sample) == SUBJECT_CALL &&
            !call_role_queues_work(rows->by_stack[sample->subject].role));
}

int estimates_slot(const struct rows *rows, struct margin_slots slots, const struct sample *sample) {
    return !slots.width_ns || is_exact(rows, sample)
               ? -1
               : margin_slot(slots, profile_bucket(rows->profile, sample->bucket));
}

void estimates_add(struct estimates *estimates, const struct profile *profile, const struct sample *sample,
                   int slot) {
    if (slot < 0)
        return;
    estimates->sampled |= (uint64_t)(sample->values[METRIC_COUNT] > 0) << slot;
    for (size_t metric = 0; metric < ESTIMATED_METRICS; metric++)
        margin_add(&estimates->totals[metric], profile, sample, slot, (enum metric)metric);
}

void estimates_margins(const struct estimates *estimates, int64_t margins[DENSE_METRICS]) {
    for (size_t metric = 0; metric < ESTIMATED_METRICS; metric++)
        margins[metric] = margin_of(&estimates->totals[metric], estimates->sampled, (enum metric)metric);
}

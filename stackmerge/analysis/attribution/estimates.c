#include "stackmerge/analysis/attribution/estimates.h"

int estimates_slot(const struct rows *rows, struct margin_slots slots, const struct sample *sample) {
    bool is_exact = slots.width_ns && profile_subject(rows->profile, sample) == SUBJECT_CALL &&
                    !call_role_queues_work(rows->by_stack[sample->subject].role);
    return is_exact ? -1 : margin_slot(slots, profile_bucket(rows->profile, sample->bucket));
}

void estimates_add(struct estimates *estimates, const struct sample *sample, int slot) {
    if (slot < 0)
        return;
    estimates->sampled |= (uint64_t)(sample->values[METRIC_COUNT] > 0) << slot;
    for (size_t metric = 0; metric < ESTIMATED_METRICS; metric++)
        estimates->totals[metric].by_slot[slot] += (float)sample->values[metric];
}

void estimates_margins(const struct estimates *estimates, int64_t margins[DENSE_METRICS]) {
    for (size_t metric = 0; metric < ESTIMATED_METRICS; metric++)
        margins[metric] = margin_of(&estimates->totals[metric], estimates->sampled, (enum metric)metric);
}

// Allocating and freeing in a loop.
#include "base/rounding.h"
#include "stackmerge/analysis/findings/judge.h"

#include <sys/param.h>

// Each line answers for its share of the frees too.
int judge_churn(struct judge *judge) {
    const struct evidence *evidence = &judge->evidence;
    struct symptom_totals allocations = {0};
    struct symptom_totals frees = {0};
    const struct line_evidence *freer = NULL;
    for (uint32_t id = 0; id < evidence->lines.count; id++) {
        const struct line_evidence *line = evidence_at(evidence, id);
        symptom_totals_add(&allocations, &line->symptoms[SYMPTOM_ALLOCATIONS]);
        symptom_totals_add(&frees, &line->symptoms[SYMPTOM_FREES]);
        if (!freer || line->symptoms[SYMPTOM_FREES].ns > freer->symptoms[SYMPTOM_FREES].ns)
            freer = line;
    }
    int64_t ns = MIN(allocations.ns + frees.ns, evidence->late_ns);
    if (!ns || !frees.count || frees.count < allocations.count / 2)
        return 0;
    judge->churn_share = (double)ns / (double)evidence->late_ns;
    for (uint32_t id = 0; id < evidence->lines.count; id++) {
        const struct line_evidence *line = evidence_at(evidence, id);
        const struct symptom_totals *own = &line->symptoms[SYMPTOM_ALLOCATIONS];
        if (!own->count)
            continue;
        struct finding finding = judge_finding_at(
            judge, FINDING_CHURN, "Memory is allocated and freed in a loop", line, SYMPTOM_ALLOCATIONS);
        ns = own->ns + part_of(frees.ns, (double)own->count / (double)allocations.count);
        finding.stake_ns = MIN(ns, evidence->late_ns);
        TEXT_APPEND(finding.evidence, "This line calls %.100s %s", own->detail,
                    judge_how_often(judge, &finding, own->count).text);
        if (own->bytes)
            TEXT_APPEND(finding.evidence, ", for %s each", text_of_bytes(own->bytes / own->count).text);
        TEXT_APPEND(finding.evidence, ". With its free at %.400s, each takes %s.", freer->name,
                    text_of_duration(ns / own->count).text);
        TEXT_APPEND(finding.advice, "Keep the buffers, or use a memory pool.");
        judge_offer(judge, &finding, own->span);
    }
    return 0;
}

// Communication with no compute beside it. The sweep knows how much is exposed, but not whose, so the finding
// names the line that communicates most.
#include "base/rounding.h"
#include "stackmerge/analysis/findings/judge.h"
#include "stackmerge/timeline/exposure.h"

#include <sys/param.h>

static int64_t find_exposed_ns(const struct profile *profile) {
    int64_t states[STATES] = {0};
    for (uint32_t id = 0; id < profile_sizes(profile).points; id++) {
        const struct point *point = profile_point(profile, id);
        if (point->series == SERIES_STATES && phase_of(profile, point->labels) == PHASE_STEADY)
            states[point->state] += point->value;
    }
    struct exposure exposure;
    exposure_build(&exposure, states);
    return exposure.exposed_communication_ns;
}

int judge_communication(struct judge *judge) {
    const struct line_evidence *worst = NULL;
    struct symptom_totals all = {0};
    size_t lines = 0;
    for (uint32_t id = 0; id < judge->evidence.lines.count; id++) {
        const struct line_evidence *line = evidence_at(&judge->evidence, id);
        const struct symptom_totals *own = &line->symptoms[SYMPTOM_COMMUNICATION];
        if (!own->count)
            continue;
        worst = worst && worst->symptoms[SYMPTOM_COMMUNICATION].ns >= own->ns ? worst : line;
        symptom_totals_add(&all, own);
        lines++;
    }
    int64_t exposed_ns = worst ? find_exposed_ns(judge->rows->profile) : 0;
    exposed_ns = MIN(exposed_ns, all.ns);
    if (exposed_ns <= 0)
        return 0;
    struct finding finding =
        judge_finding_at(judge, FINDING_COMMUNICATION, "Communication does not overlap with compute", worst,
                         SYMPTOM_COMMUNICATION);
    // No overlap would shorten the wait for a straggler.
    double held_up_ns = ranks_held_up_ns(judge->ranks);
    finding.stake_ns = exposed_ns - part_of(exposed_ns, held_up_ns / (double)exposed_ns);
    finding.count = all.count;
    TEXT_APPEND(finding.evidence, "A collective runs %s", judge_how_often(judge, &finding, all.count).text);
    if (lines > 1)
        TEXT_APPEND(finding.evidence, ", here and on %zu more %s", lines - 1, lines == 2 ? "line" : "lines");
    TEXT_APPEND(finding.evidence, ". For %s of that time the GPU computes nothing%s.",
                text_of_rough_share(finding.stake_ns, all.ns).text,
                held_up_ns > 0 ? " and has no straggler to wait for" : "");
    TEXT_APPEND(finding.advice, "Overlap it with compute, or send less.");
    judge_offer(judge, &finding, all.span);
    return 0;
}

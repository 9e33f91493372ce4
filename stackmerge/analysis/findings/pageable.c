// Large copies from or to pageable memory.
#include "stackmerge/analysis/findings/judge.h"
#include "stackmerge/rules/framework.h"

#include <sys/param.h>

enum { MIN_BYTES = 64 << 10 };

int judge_pageable_copies(struct judge *judge) {
    for (uint32_t id = 0; id < judge->evidence.lines.count; id++) {
        const struct line_evidence *line = evidence_at(&judge->evidence, id);
        const struct symptom_totals *copies = &line->symptoms[SYMPTOM_PAGEABLE_COPIES];
        if (!copies->count || copies->bytes / copies->count < MIN_BYTES)
            continue;
        struct finding finding = judge_finding_at(judge, FINDING_PAGEABLE, "Copies use pageable memory", line,
                                                  SYMPTOM_PAGEABLE_COPIES);
        // The call may also wait for earlier kernels, which pinning would not shorten.
        finding.stake_ns = MIN(line->symptoms[SYMPTOM_PAGEABLE_CALLS].ns,
                               copies->ns + line->symptoms[SYMPTOM_PAGEABLE_GAPS].ns);
        TEXT_APPEND(finding.evidence, "This line copies %s %s, at %s, and blocks the host meanwhile.",
                    text_of_bytes(copies->bytes / copies->count).text,
                    judge_how_often(judge, &finding, copies->count).text,
                    text_of_rate(copies->bytes, copies->ns).text);
        TEXT_APPEND(finding.advice, "%s",
                    framework_advice(judge->rows->profile, copies->longest->subject, ADVICE_PIN));
        judge_offer(judge, &finding, copies->span);
    }
    return 0;
}

// Waits for the GPU in a loop, and the stalls in which the host was not sampled. A wait costs nothing while
// the GPU works. At stake are the gaps that follow, since the queue is empty.
#include "stackmerge/analysis/findings/judge.h"

#include <string.h>

// Stalls are left to the wait before them if it is so long, beside them, that they could have run meanwhile.
#define HIDDEN 0.8

static bool hides_its_stalls(const struct line_evidence *line) {
    return line && (double)line->symptoms[SYMPTOM_WAITS].ns >=
                       HIDDEN * (double)line->symptoms[SYMPTOM_STALLS_AFTER_WAIT].ns;
}

static void judge_wait(struct judge *judge, const struct line_evidence *line) {
    const struct symptom_totals *waits = &line->symptoms[SYMPTOM_WAITS];
    int64_t stalls_ns = hides_its_stalls(line) ? line->symptoms[SYMPTOM_STALLS_AFTER_WAIT].ns : 0;
    struct finding finding = judge_finding_at(judge, FINDING_SYNCHRONISE,
                                              "The host waits for the GPU in a loop", line, SYMPTOM_WAITS);
    finding.stake_ns = judge_without_churn(judge, line->symptoms[SYMPTOM_GAPS_AFTER_WAIT].ns +
                                                      (stalls_ns < waits->ns ? stalls_ns : waits->ns));
    TEXT_APPEND(
        finding.evidence,
        "This line blocks in %.400s %s. Each time, the GPU runs out of work until the host catches up.",
        waits->detail, judge_how_often(judge, &finding, waits->count).text);
    TEXT_APPEND(finding.advice, "Keep results on the GPU, and read them less often.");
    judge_offer(judge, &finding, waits->span);
}

static void judge_stalls(struct judge *judge, const struct line_evidence *line) {
    const struct symptom_totals *stalls = &line->symptoms[SYMPTOM_STALLS];
    if (profile_leaf(judge->rows->profile, stalls->longest->subject)->kind == FRAME_AFTER_WAIT &&
        hides_its_stalls(evidence_of(&judge->evidence, judge->rows, stalls->detail)))
        return;
    struct finding finding =
        judge_finding_at(judge, FINDING_STARVED, "The GPU waits for the host", line, SYMPTOM_STALLS);
    finding.stake_ns = judge_without_churn(judge, stalls->ns);
    judge_say_stalls(judge, &finding, stalls);
    if (!profile_leaf(judge->rows->profile, stalls->longest->subject)->file[0] ||
        strcmp(stalls->detail, line->name) == 0)
        TEXT_APPEND(finding.evidence, " until this line launches again.");
    else if (rows_at(judge->rows, line->row)->name == line->name)
        TEXT_APPEND(finding.evidence, " between the work of %.400s and that of this line.", stalls->detail);
    else
        TEXT_APPEND(finding.evidence, " until this function launches again, within %.400s.", stalls->detail);
    TEXT_APPEND(finding.advice, "Speed up what the host does before it, or do that ahead of time.");
    judge_offer(judge, &finding, stalls->span);
}

int judge_waits(struct judge *judge) {
    for (uint32_t id = 0; id < judge->evidence.lines.count; id++) {
        const struct line_evidence *line = evidence_at(&judge->evidence, id);
        if (line->symptoms[SYMPTOM_WAITS].count)
            judge_wait(judge, line);
        if (line->symptoms[SYMPTOM_STALLS].count)
            judge_stalls(judge, line);
    }
    return 0;
}

#include "stackmerge/analysis/findings/findings.h"

#include "base/rounding.h"
#include "stackmerge/analysis/findings/evidence.h"
#include "stackmerge/model/coverage.h"
#include "stackmerge/timeline/exposure.h"
#include "stackmerge/timeline/gpu_use.h"

#include <string.h>

// Of the active time: the least that is worth a finding, and the least over which it must keep happening.
#define MIN_STAKE 0.1
#define MIN_SPAN 0.2
// A stall is left to the finding of the wait before it, if that explains so much of it.
#define EXPLAINED 0.8

enum { MIN_PAGEABLE_BYTES = 64 << 10, MIN_TINY_KERNELS = 100, MIN_STAKE_NS = 1000000 };

struct judge {
    struct findings *findings;
    struct rows *rows;
    struct evidence evidence;
    double gpus;
    double held_up_ns; // by stragglers
    struct symptom_totals allocations, frees;
    const struct line_evidence *freer;
    double churn_share; // of the gaps, what allocating and freeing explain
};

static int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static struct finding finding_at(enum finding_kind kind, const struct line_evidence *line,
                                 enum symptom symptom, int64_t stake_ns) {
    const struct symptom_totals *totals = &line->symptoms[symptom];
    return (struct finding){kind,          stake_ns,   line->row,     line->name, totals->detail, NULL,
                            totals->count, totals->ns, totals->bytes, 0,          false};
}

static bool offer(struct judge *judge, struct finding finding, struct time_span span) {
    struct findings *findings = judge->findings;
    double active_ns = (double)findings->active_ns;
    if (finding.stake_ns < MIN_STAKE_NS || (double)finding.stake_ns < MIN_STAKE * active_ns ||
        (span.end_ns && (double)(span.end_ns - span.start_ns) * judge->gpus < MIN_SPAN * active_ns))
        return false;
    size_t at = findings->count;
    findings->count += findings->count < MAX_FINDINGS;
    for (; at > 0 && findings->all[at - 1].stake_ns < finding.stake_ns; at--)
        if (at < MAX_FINDINGS)
            findings->all[at] = findings->all[at - 1];
    if (at < MAX_FINDINGS)
        findings->all[at] = finding;
    return true;
}

static int64_t stalls_explained_by_wait(const struct line_evidence *line) {
    return least(line->symptoms[SYMPTOM_STALLS_AFTER_WAIT].ns, line->symptoms[SYMPTOM_WAITS].ns);
}

// A wait costs nothing while the GPU works. At stake are the gaps that follow, since the queue is empty.
static void judge_waits(struct judge *judge, const struct line_evidence *line) {
    int64_t idle_ns = line->symptoms[SYMPTOM_GAPS_AFTER_WAIT].ns + stalls_explained_by_wait(line);
    if (line->symptoms[SYMPTOM_WAITS].count)
        offer(judge,
              finding_at(FINDING_SYNCHRONISE, line, SYMPTOM_WAITS, part_of(idle_ns, 1 - judge->churn_share)),
              line->symptoms[SYMPTOM_WAITS].span);
}

// The call may also wait for earlier kernels, which pinning would not shorten.
static bool judge_pageable(struct judge *judge, const struct line_evidence *line) {
    const struct symptom_totals *copies = &line->symptoms[SYMPTOM_PAGEABLE_COPIES];
    int64_t stake_ns = least(line->symptoms[SYMPTOM_PAGEABLE_CALLS].ns,
                             copies->ns + line->symptoms[SYMPTOM_PAGEABLE_GAPS].ns);
    return copies->count && copies->bytes / copies->count >= MIN_PAGEABLE_BYTES &&
           offer(judge, finding_at(FINDING_PAGEABLE, line, SYMPTOM_PAGEABLE_COPIES, stake_ns), copies->span);
}

static void judge_stalls(struct judge *judge, const struct line_evidence *line) {
    const struct symptom_totals *stalls = &line->symptoms[SYMPTOM_STALLS];
    const struct line_evidence *before =
        stalls->follows_wait ? evidence_of(&judge->evidence, judge->rows, stalls->detail) : NULL;
    if (stalls->count &&
        !(before && (double)stalls_explained_by_wait(before) >= EXPLAINED * (double)stalls->ns))
        offer(judge,
              finding_at(FINDING_STARVED, line, SYMPTOM_STALLS, part_of(stalls->ns, 1 - judge->churn_share)),
              stalls->span);
}

// Each line answers for its share of the frees too.
static void judge_churn(struct judge *judge, const struct line_evidence *line) {
    const struct symptom_totals *allocations = &line->symptoms[SYMPTOM_ALLOCATIONS];
    if (!allocations->count || judge->churn_share <= 0)
        return;
    struct finding finding = finding_at(FINDING_CHURN, line, SYMPTOM_ALLOCATIONS, 0);
    finding.ns += part_of(judge->frees.ns, (double)allocations->count / (double)judge->allocations.count);
    finding.free_line = judge->freer->name;
    finding.stake_ns = least(finding.ns, judge->evidence.late_ns);
    offer(judge, finding, allocations->span);
}

static void add_totals(struct symptom_totals *sum, const struct symptom_totals *totals) {
    sum->count += totals->count;
    sum->ns += totals->ns;
    if (totals->span.end_ns)
        time_span_stretch(&sum->span, totals->span.start_ns, totals->span.end_ns);
}

static const struct line_evidence *line_at(const struct judge *judge, uint32_t id) {
    return table_row(&judge->evidence.lines, id);
}

static void weigh_churn(struct judge *judge) {
    for (uint32_t id = 0; id < judge->evidence.lines.count; id++) {
        const struct line_evidence *line = line_at(judge, id);
        add_totals(&judge->allocations, &line->symptoms[SYMPTOM_ALLOCATIONS]);
        add_totals(&judge->frees, &line->symptoms[SYMPTOM_FREES]);
        if (!judge->freer || line->symptoms[SYMPTOM_FREES].ns > judge->freer->symptoms[SYMPTOM_FREES].ns)
            judge->freer = line;
    }
    int64_t ns = least(judge->allocations.ns + judge->frees.ns, judge->evidence.late_ns);
    if (ns && judge->frees.count && judge->frees.count >= judge->allocations.count / 2)
        judge->churn_share = (double)ns / (double)judge->evidence.late_ns;
}

// One finding for all the lines whose kernels are shorter than the gaps before them. It names the worst.
static void judge_launches(struct judge *judge) {
    const struct line_evidence *worst = NULL;
    struct symptom_totals gaps = {0};
    struct symptom_totals kernels = {0};
    size_t lines = 0;
    for (uint32_t id = 0; id < judge->evidence.lines.count; id++) {
        const struct line_evidence *line = line_at(judge, id);
        const struct symptom_totals *own = &line->symptoms[SYMPTOM_LAUNCH_GAPS];
        if (!line->symptoms[SYMPTOM_KERNELS].count || own->ns <= line->symptoms[SYMPTOM_KERNELS].ns)
            continue;
        worst = worst && worst->symptoms[SYMPTOM_LAUNCH_GAPS].ns >= own->ns ? worst : line;
        add_totals(&gaps, own);
        add_totals(&kernels, &line->symptoms[SYMPTOM_KERNELS]);
        lines++;
    }
    if (worst && kernels.count >= MIN_TINY_KERNELS)
        offer(judge,
              (struct finding){FINDING_LAUNCH_BOUND, part_of(gaps.ns, 1 - judge->churn_share), worst->row,
                               worst->name, NULL, NULL, kernels.count, kernels.ns, 0, lines - 1, false},
              gaps.span);
}

// The sweep knows how much is exposed, but not whose. It names the line that communicates most. No overlap
// would shorten the wait for a straggler.
static void judge_communication(struct judge *judge, const struct exposure *exposure) {
    const struct line_evidence *worst = NULL;
    struct symptom_totals all = {0};
    size_t lines = 0;
    for (uint32_t id = 0; id < judge->evidence.lines.count; id++) {
        const struct symptom_totals *own = &line_at(judge, id)->symptoms[SYMPTOM_COMMUNICATION];
        if (!own->count)
            continue;
        worst = worst && worst->symptoms[SYMPTOM_COMMUNICATION].ns >= own->ns ? worst : line_at(judge, id);
        add_totals(&all, own);
        lines++;
    }
    int64_t exposed_ns = least(exposure->exposed_communication_ns, all.ns);
    if (worst && exposed_ns)
        offer(judge,
              (struct finding){FINDING_COMMUNICATION,
                               exposed_ns - part_of(exposed_ns, judge->held_up_ns / (double)exposed_ns),
                               worst->row, worst->name, worst->symptoms[SYMPTOM_COMMUNICATION].detail, NULL,
                               all.count, all.ns, 0, lines - 1, judge->held_up_ns > 0},
              all.span);
}

static void judge_all(struct judge *judge, const struct table *uses) {
    int64_t states[STATES] = {0};
    int64_t busy_ns = 0;
    for (uint32_t id = 0; id < uses->count; id++) {
        const struct gpu_use *use = table_row(uses, id);
        busy_ns += use->busy_ns;
        for (unsigned state = 0; state < STATES; state++)
            states[state] += use->states[state];
    }
    const struct profile *profile = judge->rows->profile;
    uint32_t processes = profile_sizes(profile).processes;
    judge->gpus = uses->count ? uses->count : processes ? processes : 1;
    // A part that is chosen by stack or by task has no series.
    busy_ns = uses->count ? busy_ns : profile_total(profile, METRIC_GPU_TIME);
    if (__builtin_add_overflow(busy_ns, judge->evidence.late_ns + judge->evidence.waiting_ns,
                               &judge->findings->active_ns))
        return;
    weigh_churn(judge);
    for (uint32_t id = 0; id < judge->evidence.lines.count; id++) {
        if (!judge_pageable(judge, line_at(judge, id)))
            judge_waits(judge, line_at(judge, id));
        judge_stalls(judge, line_at(judge, id));
        judge_churn(judge, line_at(judge, id));
    }
    judge_launches(judge);
    struct exposure exposure;
    exposure_build(&exposure, states);
    judge_communication(judge, &exposure);
}

int findings_build(struct findings *findings, const struct time_uses *times, const struct ranks *ranks,
                   const struct table *uses) {
    memset(findings, 0, sizeof *findings);
    const struct profile *profile = times->rows->profile;
    // Sums of two metrics must not overflow; no recording comes near this.
    for (enum subject subject = 0; subject < SUBJECTS; subject++)
        if (profile_total(profile, subject_time(subject)) > INT64_MAX / 4)
            return 0;
    if (!profile_has_calls_or_gaps(profile))
        return 0;
    findings->are_estimates = profile_coverage(profile) < 1;
    struct judge judge = {.findings = findings, .rows = times->rows, .held_up_ns = ranks_held_up_ns(ranks)};
    int result = evidence_gather(&judge.evidence, times);
    if (result == 0)
        judge_all(&judge, uses);
    table_clear(&judge.evidence.lines);
    return result;
}

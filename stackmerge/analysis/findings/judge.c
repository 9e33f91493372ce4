#include "stackmerge/analysis/findings/judge.h"

#include "base/rounding.h"
#include "stackmerge/model/coverage.h"
#include "stackmerge/model/margin.h"

#include <string.h>
#include <sys/param.h>

// Of the steady time: the least that is worth a finding, and the least over which it must keep happening.
#define MIN_STAKE 0.1
#define MIN_SPAN 0.2

struct finding judge_finding_at(const struct judge *judge, enum finding_kind kind, const char *title,
                                const struct line_evidence *line, enum symptom symptom) {
    const struct row *row = line->row == NO_ID ? NULL : rows_at(judge->rows, line->row);
    return (struct finding){
        kind,      title,      .count = line->symptoms[symptom].count,
        line->row, line->name, .frame = row && row->name == line->name ? row->frame : NULL};
}

struct finding judge_finding_of(const struct judge *judge, enum finding_kind kind, const char *title,
                                uint32_t sample) {
    uint32_t id = judge->times->by_sample[sample].line;
    const struct row *row = id == NO_ID ? &(struct row){.name = MARKER_OTHER} : rows_at(judge->rows, id);
    return (struct finding){kind, title, .row = id, row->name, row->frame};
}

bool judge_is_steady_kernel(const struct judge *judge, uint32_t id) {
    const struct profile *profile = judge->rows->profile;
    const struct sample *sample = profile_sample(profile, id);
    return judge->times->by_sample[id].use == USE_WORK && judge->times->by_sample[id].line != NO_ID &&
           profile_leaf(profile, sample->subject)->kind == FRAME_KERNEL && judge->times->repeats.recurs[id] &&
           phase_of(profile, sample->labels) == PHASE_STEADY;
}

void judge_say_submitter(struct finding *finding, const struct task_row *task) {
    if (task->submitter)
        TEXT_APPEND(finding->evidence, " (submitted at %.100s:%u)", basename(task->submitter->file),
                    task->submitter->line);
}

struct number_text judge_how_often(const struct judge *judge, const struct finding *finding, int64_t count) {
    int64_t steps = judge->findings->steps;
    // Otherwise it may all be in another loop, between the steps.
    bool is_in_steps = finding->stake_ns > judge->steady.between_ns;
    bool is_per_step = steps && is_in_steps && count >= steps - steps / 5;
    count = is_per_step ? (count + steps / 2) / steps : count;
    struct number_text often;
    (void)snprintf(often.text, sizeof often.text, "%.20s%s%s",
                   count == 1 ? "once" : text_of_count(count).text, count == 1 ? "" : " times",
                   is_per_step ? " a step" : "");
    return often;
}

void judge_say_stalls(const struct judge *judge, struct finding *finding,
                      const struct symptom_totals *stalls) {
    TEXT_APPEND(finding->evidence, "The GPU sits idle");
    if (!stalls->count)
        return;
    // A line may have only a part of each stall.
    int64_t mean_ns = stalls->ns / stalls->count;
    int64_t median_ns = stalls->durations.count ? durations_median(&stalls->durations, mean_ns) : mean_ns;
    TEXT_APPEND(finding->evidence, " %s, typically for %s,",
                judge_how_often(judge, finding, stalls->count).text,
                text_of_duration(MIN(median_ns, mean_ns)).text);
}

int64_t judge_without_churn(const struct judge *judge, int64_t gaps_ns) {
    return part_of(gaps_ns, 1 - judge->churn_share);
}

bool judge_is_worth_saying(const struct judge *judge, int64_t stake_ns) {
    return stake_ns >= MILLISECOND && (double)stake_ns >= MIN_STAKE * (double)judge->findings->steady_ns;
}

bool judge_goes_on(const struct judge *judge, struct time_span span) {
    uint32_t lanes = judge->steady.lanes->count ? judge->steady.lanes->count
                                                : MAX(profile_sizes(judge->rows->profile).processes, 1);
    return !span.end_ns ||
           (double)(span.end_ns - span.start_ns) * lanes >= MIN_SPAN * (double)judge->findings->steady_ns;
}

static bool have_one_cause(const struct finding *a, const struct finding *b) {
    return strcmp(a->name, b->name) == 0 && !finding_kind_infos[a->kind].is_work &&
           !finding_kind_infos[b->kind].is_work;
}

// A part's variance goes by its share of the total, unless it has so many draws that it must be less.
static int64_t margin_of_stake(const struct judge *judge, const struct finding *finding) {
    bool is_work = finding_kind_infos[finding->kind].metric == METRIC_GPU_TIME;
    enum metric metric = is_work ? METRIC_GPU_TIME : METRIC_IDLE;
    double margin_ns = (double)judge->evidence.margins[metric];
    double share =
        (double)finding->stake_ns / (double)MAX(MAX(judge->evidence.totals[metric], finding->stake_ns), 1);
    int64_t by_share = square_root(margin_ns * margin_ns * share);
    return by_share && finding->count
               ? MIN(by_share, margin_at_most(finding->stake_ns, (double)finding->count *
                                                                     profile_coverage(judge->rows->profile)))
               : by_share;
}

void judge_offer(struct judge *judge, const struct finding *finding, struct time_span span) {
    struct findings *findings = judge->findings;
    int64_t margin_ns = margin_of_stake(judge, finding);
    if (!judge_is_worth_saying(judge, finding->stake_ns - margin_ns) || !judge_goes_on(judge, span))
        return;
    size_t at = 0;
    while (at < findings->count && !have_one_cause(&findings->all[at], finding))
        at++;
    // A pageable copy also blocks, and leaves the GPU idle. Pinning is the nearer fix.
    if (at < findings->count &&
        (findings->all[at].kind == FINDING_PAGEABLE || findings->all[at].stake_ns >= finding->stake_ns))
        return;
    findings->count += at == findings->count && at < MAX_FINDINGS;
    for (; at > 0 && findings->all[at - 1].stake_ns < finding->stake_ns; at--)
        if (at < MAX_FINDINGS)
            findings->all[at] = findings->all[at - 1];
    if (at < MAX_FINDINGS) {
        findings->all[at] = *finding;
        findings->all[at].margin_ns = margin_ns;
    }
}

void judge_put_first(struct judge *judge, const struct finding *finding) {
    struct findings *findings = judge->findings;
    findings->count += findings->count < MAX_FINDINGS;
    memmove(findings->all + 1, findings->all, (findings->count - 1) * sizeof *findings->all);
    findings->all[0] = *finding;
}

void judge_say_process(const struct judge *judge, struct finding *finding, const struct gpu_use *use,
                       uint32_t sample) {
    const struct profile *profile = judge->rows->profile;
    const char *rank = profile_label_value(profile, profile_sample(profile, sample)->labels, "rank");
    if (judge->steady.lanes->count > 1 && rank)
        TEXT_APPEND(finding->evidence, "On rank %.20s: ", rank);
    else if (judge->steady.lanes->count > 1 && use->process)
        TEXT_APPEND(finding->evidence, "In pid %lld on %.60s: ", (long long)use->process->pid,
                    use->process->host);
}

void judge_drop_slight(struct judge *judge) {
    struct findings *findings = judge->findings;
    double whole_ns = (double)findings->steady_ns;
    for (size_t i = 0; i < findings->count; i++)
        whole_ns += (double)findings->all[i].aside_ns;
    while (findings->count > 1 && (double)findings->all[findings->count - 1].stake_ns < MIN_STAKE * whole_ns)
        findings->count--;
}

void symptom_totals_add(struct symptom_totals *sum, const struct symptom_totals *totals) {
    sum->count += totals->count;
    sum->ns += totals->ns;
    if (totals->span.end_ns)
        time_span_stretch(&sum->span, totals->span.start_ns, totals->span.end_ns);
}

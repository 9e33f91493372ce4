// One finding for all the lines whose kernels are shorter than the gaps before them. Where launch gaps fill
// much of the time, and those lines have less than half of them, it is for every line that launches.
#include "stackmerge/analysis/findings/judge.h"
#include "stackmerge/rules/framework.h"

// Of the steady time.
#define EVERYWHERE 0.2

enum { MIN_KERNELS = 100 };

static bool is_launch_bound(const struct line_evidence *line, bool is_everywhere) {
    const struct symptom_totals *kernels = &line->symptoms[SYMPTOM_KERNELS];
    return kernels->count && line->symptoms[SYMPTOM_LAUNCH_GAPS].ns > (is_everywhere ? 0 : kernels->ns);
}

static bool are_gaps_everywhere(const struct judge *judge) {
    int64_t all_ns = 0;
    int64_t worst_ns = 0;
    for (uint32_t id = 0; id < judge->evidence.lines.count; id++) {
        const struct line_evidence *line = evidence_at(&judge->evidence, id);
        all_ns += line->symptoms[SYMPTOM_LAUNCH_GAPS].ns;
        worst_ns += is_launch_bound(line, false) ? line->symptoms[SYMPTOM_LAUNCH_GAPS].ns : 0;
    }
    return (double)all_ns >= EVERYWHERE * (double)judge->findings->steady_ns && worst_ns < all_ns / 2;
}

// Whether a library that the outer line calls goes on to call the inner, as trainer.fit() does
// training_step().
static bool calls_back(const struct rows *rows, const struct line_evidence *outer,
                       const struct line_evidence *inner) {
    uint32_t frame = view_user_frame(rows->view, outer->symptoms[SYMPTOM_LAUNCH_GAPS].longest->subject);
    return outer != inner &&
           rows_only_enters_library(rows, inner->symptoms[SYMPTOM_LAUNCH_GAPS].longest->subject, frame);
}

// The worst, or the user's code within it.
static const struct line_evidence *choose_line(const struct judge *judge, const struct line_evidence *worst) {
    const struct line_evidence *chosen = worst;
    int64_t least_ns = worst->symptoms[SYMPTOM_LAUNCH_GAPS].ns / 4;
    for (uint32_t id = 0; id < judge->evidence.lines.count; id++) {
        const struct line_evidence *line = evidence_at(&judge->evidence, id);
        if (is_launch_bound(line, true) && line->symptoms[SYMPTOM_LAUNCH_GAPS].ns > least_ns &&
            calls_back(judge->rows, worst, line)) {
            chosen = line;
            least_ns = line->symptoms[SYMPTOM_LAUNCH_GAPS].ns;
        }
    }
    return chosen;
}

int judge_launches(struct judge *judge) {
    const struct evidence *evidence = &judge->evidence;
    const struct line_evidence *worst = NULL;
    struct symptom_totals gaps = {0};
    struct symptom_totals kernels = {0};
    size_t lines = 0;
    bool is_everywhere = are_gaps_everywhere(judge);
    for (uint32_t id = 0; id < evidence->lines.count; id++) {
        const struct line_evidence *line = evidence_at(evidence, id);
        if (!is_launch_bound(line, is_everywhere))
            continue;
        const struct symptom_totals *own = &line->symptoms[SYMPTOM_LAUNCH_GAPS];
        worst = worst && worst->symptoms[SYMPTOM_LAUNCH_GAPS].ns >= own->ns ? worst : line;
        symptom_totals_add(&gaps, own);
        symptom_totals_add(&kernels, &line->symptoms[SYMPTOM_KERNELS]);
        lines++;
    }
    if (!worst || kernels.count < MIN_KERNELS)
        return 0;
    worst = choose_line(judge, worst);
    struct finding finding = judge_finding_at(
        judge, FINDING_LAUNCH_BOUND, "Kernels are too small to keep the GPU busy", worst, SYMPTOM_KERNELS);
    finding.stake_ns = judge_without_churn(judge, gaps.ns);
    finding.count = kernels.count;
    if (lines > 1)
        TEXT_APPEND(finding.evidence, "This line and %zu more launch", lines - 1);
    else
        TEXT_APPEND(finding.evidence, "This line launches");
    TEXT_APPEND(finding.evidence,
                " a kernel %s. Each runs for %s on average, and the GPU then waits %s for the next.",
                judge_how_often(judge, &finding, kernels.count).text,
                text_of_duration(kernels.ns / kernels.count).text,
                text_of_duration(gaps.ns / kernels.count).text);
    if (!judge->findings->are_estimates && 20 * evidence->launch_cost_ns > gaps.ns / kernels.count)
        TEXT_APPEND(finding.evidence, " That is without the %s that recording adds.",
                    text_of_duration(evidence->launch_cost_ns).text);
    enum advice advice = evidence->replays_graphs      ? ADVICE_FUSE_REPLAYED
                         : evidence->has_fused_kernels ? ADVICE_FUSE_COMPILED
                                                       : ADVICE_FUSE;
    TEXT_APPEND(finding.advice, "%s",
                framework_advice(judge->rows->profile, worst->symptoms[SYMPTOM_LAUNCH_GAPS].longest->subject,
                                 advice));
    judge_offer(judge, &finding, gaps.span);
    return 0;
}

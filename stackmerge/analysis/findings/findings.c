#include "stackmerge/analysis/findings/findings.h"

#include "stackmerge/analysis/findings/judge.h"
#include "stackmerge/model/coverage.h"

#include <string.h>
#include <sys/param.h>

const struct finding_kind_info finding_kind_infos[FINDING_KINDS] = {
    [FINDING_SYNCHRONISE] = {"synchronise", .metric = METRIC_HOST_TIME},
    [FINDING_PAGEABLE] = {"pageable", .metric = METRIC_HOST_TIME},
    [FINDING_LAUNCH_BOUND] = {"launch-bound", .metric = METRIC_IDLE},
    [FINDING_STARVED] = {"starved", .metric = METRIC_IDLE},
    [FINDING_CHURN] = {"churn", .metric = METRIC_HOST_TIME},
    [FINDING_COMMUNICATION] = {"communication", METRIC_GPU_TIME, true},
    [FINDING_RECOMPILATION] = {"recompilation", .metric = METRIC_IDLE},
    [FINDING_SPILLING] = {"spilling", .metric = METRIC_GPU_TIME},
    [FINDING_TRANSFERS] = {"transfers", .metric = METRIC_GPU_TIME},
    [FINDING_SMALL_CHUNKS] = {"small-chunks", .metric = METRIC_IDLE},
    [FINDING_TENSOR_CORES] = {"tensor-cores", METRIC_GPU_TIME, true},
    [FINDING_ALIGNMENT] = {"alignment", METRIC_GPU_TIME, true},
    [FINDING_BANDWIDTH] = {"bandwidth", METRIC_GPU_TIME, true},
    [FINDING_OUT_OF_MEMORY] = {"out-of-memory", .metric = METRIC_OOM},
    [FINDING_LEAK] = {"leak", .metric = METRIC_PEAK},
    [FINDING_STUCK] = {"stuck", .metric = METRIC_IDLE},
};

static int (*const judges[])(struct judge *judge) = {
    judge_products,     judge_bandwidth,    judge_churn,          judge_pageable_copies, judge_waits,
    judge_host_stalls,  judge_launches,     judge_communication,  judge_recompilation,   judge_moves,
    judge_small_chunks, judge_idle_workers, judge_compiling_tasks};

enum { JUDGES_OF_KERNELS = 2 }; // the first, which need no calls or gaps

int findings_build(struct findings *findings, const struct time_uses *times, const struct ranks *ranks,
                   const struct tasks *tasks, const struct efficiencies *efficiencies,
                   const struct status *status, struct steady_phase steady) {
    const struct profile *profile = times->rows->profile;
    *findings = (struct findings){.steady_ns = steady.total_ns,
                                  .steps = steady.steps,
                                  .are_estimates = profile_coverage(profile) < 1,
                                  .are_sums = steady.lanes->count > 1};
    if (!profile_times_can_be_added(profile) || status->kinship == UNRELATED_JOBS)
        return 0;
    size_t count = profile_has_calls_or_gaps(profile) ? sizeof judges / sizeof *judges : JUDGES_OF_KERNELS;
    struct judge judge = {findings, times, ranks, tasks, times->rows, steady, .efficiencies = efficiencies};
    int result = evidence_gather(&judge.evidence, times, tasks);
    for (size_t i = 0; i < count && result == 0; i++)
        result = judges[i](&judge);
    evidence_free(&judge.evidence);
    judge_drop_slight(&judge);
    if (result == 0)
        result = judge_leaks(&judge);
    if (result == 0)
        result = judge_out_of_memory(&judge);
    return result < 0 ? result : judge_hang(&judge, status);
}

struct number_text finding_stake(const struct finding *finding, const struct findings *all) {
    struct number_text stake = finding->stake;
    if (*stake.text)
        return stake;
    (void)snprintf(stake.text, sizeof stake.text, "%s%.14s%s", all->are_estimates ? "an estimated " : "",
                   text_of_duration(finding->stake_ns / MAX(all->steps, 1)).text,
                   all->steps      ? " a step"
                   : all->are_sums ? " in all"
                                   : "");
    return stake;
}

struct number_text finding_share(const struct finding *finding, const struct findings *all) {
    if (*finding->share.text)
        return finding->share;
    // Two estimates need not agree.
    int64_t whole_ns = MAX(all->steady_ns + finding->aside_ns, finding->stake_ns);
    struct number_text share = text_of_rough_share(finding->stake_ns, whole_ns);
    if (finding->margin_ns > whole_ns / 100) {
        share = text_of_rough_share(finding->stake_ns - finding->margin_ns, whole_ns);
        TEXT_APPEND(
            share.text, " to %.8s",
            text_of_rough_share(MIN(finding->stake_ns + finding->margin_ns, whole_ns), whole_ns).text);
    }
    TEXT_APPEND(share.text, " of the time");
    return share;
}

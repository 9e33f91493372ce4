#include "exporters/report/findings_text.h"

#include "base/text.h"

const char *const finding_kind_names[FINDING_KINDS] = {"synchronise", "pageable", "launch-bound",
                                                       "starved",     "churn",    "communication"};

static const struct {
    const char *title, *advice;
    enum metric metric;
} kinds[FINDING_KINDS] = {
    [FINDING_SYNCHRONISE] = {"Synchronise in a loop", "Keep results on the GPU, and read them less often.",
                             METRIC_HOST_TIME},
    [FINDING_PAGEABLE] = {"Pageable copies", "Copy from or to pinned memory, without blocking.",
                          METRIC_HOST_TIME},
    [FINDING_LAUNCH_BOUND] = {"Launch-bound tiny kernels", "Batch or fuse them, or replay a CUDA graph.",
                              METRIC_IDLE},
    [FINDING_STARVED] = {"Starved GPU", "Speed up what the host does in between, or do it ahead.",
                         METRIC_IDLE},
    [FINDING_CHURN] = {"Allocation churn", "Keep the buffers, or use a pool.", METRIC_HOST_TIME},
    [FINDING_COMMUNICATION] = {"Exposed communication", "Overlap it with compute, or send less.",
                               METRIC_GPU_TIME},
};

static void write_evidence(const struct finding *finding, char *text, size_t size) {
    struct number_text count = text_of_count(finding->count);
    struct number_text total = text_of_duration(finding->ns);
    struct number_text mean = text_of_duration(finding->count ? finding->ns / finding->count : 0);
    struct number_text stake = text_of_duration(finding->stake_ns);
    struct number_text bytes = text_of_bytes(finding->bytes);
    const char *detail = finding->detail ? finding->detail : "";
    char others[64] = "";
    if (finding->other_lines)
        (void)snprintf(others, sizeof others, ", here and on %zu more %s,", finding->other_lines,
                       finding->other_lines == 1 ? "line" : "lines");
    if (finding->kind == FINDING_SYNCHRONISE)
        (void)snprintf(text, size, "%s calls in %.400s waited %s, which left the GPU idle for %s.",
                       count.text, detail, total.text, stake.text);
    else if (finding->kind == FINDING_PAGEABLE)
        (void)snprintf(text, size, "%s copies moved %s at %s, and held up the host.", count.text, bytes.text,
                       text_of_rate(finding->bytes, finding->ns).text);
    else if (finding->kind == FINDING_LAUNCH_BOUND)
        (void)snprintf(text, size, "%s kernels%s ran %s each, and the GPU idled %s between them.", count.text,
                       others, mean.text, stake.text);
    else if (finding->kind == FINDING_STARVED)
        (void)snprintf(text, size, "%s stalls of %s each, after %.400s and before this line.", count.text,
                       mean.text, detail);
    else if (finding->kind == FINDING_CHURN)
        (void)snprintf(text, size, "%s calls of %.100s%s%s, and their frees at %.400s, took %s.", count.text,
                       detail, finding->bytes ? " for " : "", finding->bytes ? bytes.text : "",
                       finding->free_line, total.text);
    else
        (void)snprintf(text, size, "%s NCCL kernels%s ran %s, %s of it with no compute beside them%s.",
                       count.text, others, total.text, stake.text,
                       finding->has_straggler ? " and no straggler to wait for" : "");
    text_make_printable(text); // it may have been cut within a character
}

struct number_text finding_stake(const struct finding *finding, const struct findings *all) {
    struct number_text stake;
    (void)snprintf(stake.text, sizeof stake.text, "%s%.20s", all->are_estimates ? "an estimated " : "",
                   text_of_duration(finding->stake_ns).text);
    return stake;
}

struct finding_text finding_describe(const struct finding *finding, const struct findings *all) {
    struct finding_text text = {kinds[finding->kind].title, .advice = kinds[finding->kind].advice,
                                kinds[finding->kind].metric};
    // Two estimates need not agree.
    int64_t whole_ns = all->active_ns > finding->stake_ns ? all->active_ns : finding->stake_ns;
    (void)snprintf(text.stake, sizeof text.stake, "%s at stake (%s of active time)",
                   finding_stake(finding, all).text, text_of_share(finding->stake_ns, whole_ns).text);
    write_evidence(finding, text.evidence, sizeof text.evidence);
    return text;
}

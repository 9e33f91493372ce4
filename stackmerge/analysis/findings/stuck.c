// A job that has made no progress for far longer than its step. stackmerge/analysis/status/ has the rules.
#include "stackmerge/analysis/findings/judge.h"
#include "stackmerge/analysis/status/status_words.h"

#include <errno.h>

int judge_hang(struct judge *judge, const struct status *status) {
    const struct status_job *job = status->jobs; // an earlier start's hang is past
    if (!status->job_count || !job->stuck)
        return 0;
    struct hang_words words;
    describe_hang(&words, job);
    const char *line = *words.place.line ? words.place.line : job->stuck->name;
    struct finding finding = {FINDING_STUCK,
                              hang_title(&words),
                              words.quiet_ns,
                              1,
                              rows_intern(judge->rows, ROW_LINE, line, words.place.frame),
                              .frame = words.place.frame,
                              .aside_ns = words.quiet_ns};
    if (finding.row == NO_ID)
        return -ENOMEM;
    finding.name = rows_at(judge->rows, finding.row)->name;
    finding.is_of_kernel = (job->culprit ? job->culprit : job->stuck)->last.launch != NULL;
    finding.stake = hang_stake(&words);
    if (words.step_ns)
        TEXT_APPEND(finding.share.text, "a step takes %s", text_of_duration(words.step_ns).text);
    else
        TEXT_APPEND(finding.share.text, "far longer than a step");
    TEXT_APPEND(finding.evidence, "%s", words.evidence);
    TEXT_APPEND(finding.advice, "%s", words.advice);
    judge_put_first(judge, &finding);
    return 0;
}

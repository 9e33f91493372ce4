#include "server/workers/job_choice.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

enum { BUCKETS = 512 };

int job_choice_add_labels(struct job_choice *choice, const struct label *labels, size_t count) {
    struct label *more = realloc(choice->labels, (choice->label_count + count + 1) * sizeof *more);
    if (!more)
        return -ENOMEM;
    choice->labels = more;
    for (size_t i = 0; i < count; i++)
        more[choice->label_count++] = labels[i];
    return 0;
}

int job_choice_add(struct job_choice *choice, const struct status_job *job) {
    int result = 0;
    for (const struct status_row *row = job->rows; row < job->rows + job->count && result == 0; row++) {
        bool is_over = row->state == PROCESS_ENDED || row->state == PROCESS_SILENT;
        int64_t start_ns = MAX(row->process->start_ns - SECOND, 0);
        choice->span.start_ns = choice->span.end_ns ? MIN(choice->span.start_ns, start_ns) : start_ns;
        choice->span.end_ns = MAX(choice->span.end_ns, is_over ? row->process->end_ns + SECOND : INT64_MAX);
        result = job_choice_add_labels(choice, &(struct label){"process", row->process->id}, 1);
    }
    return result;
}

int job_choice_gather(struct profile **profile, struct database *database, const struct job_choice *choice,
                      struct error *error) {
    struct plan plan;
    *profile = NULL;
    int result = plan_make(
        &plan, database, &(struct plan_request){choice->span, .buckets = BUCKETS, .needs_held = true}, error);
    if (result == 0)
        result =
            gather(profile, &plan,
                   &(struct choice){choice->labels, choice->label_count, .needs_processes = true}, error);
    segments_free(&plan.segments);
    return result;
}

#include "server/workers/job_queries.h"

#include "exporters/report/status_report.h"
#include "server/workers/job_list.h"
#include "server/workers/query_time.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

static int find_job(const struct status *status, const char *id, const struct status_job **job,
                    struct error *error) {
    *job = status_find_job(status, id);
    return *job ? 0
                : error_set(error, -ESRCH, "there is no job \"%s\"; the front page and /v1/jobs list them",
                            id);
}

int narrow_to_job(struct narrowing *narrowing, struct state *state, struct query *query,
                  struct error *error) {
    if (!query->jobs[0])
        return 0;
    const struct status_job *job = NULL;
    struct job_choice *choice = &narrowing->choice;
    int result = error_from_code(error, job_board_status(&state->board, &narrowing->status));
    if (result < 0 || (result = find_job(&narrowing->status, query->jobs[0], &job, error)) < 0)
        return result;
    if (job_choice_add(choice, job) < 0)
        return error_from_code(error, -ENOMEM);
    // Labels with one key are alternatives, so processes that are named take the place of the job's.
    for (size_t i = 0; i < query->choice.label_count; i++) {
        const struct label *label = &query->choice.labels[i];
        if (strcmp(label->key, "process") != 0)
            continue;
        if (status_find_job(&narrowing->status, label->value) != job)
            return error_set(error, -ESRCH, "that job has no process \"%s\"", label->value);
        choice->label_count = 0;
    }
    if (job_choice_add_labels(choice, query->choice.labels, query->choice.label_count) < 0)
        return error_from_code(error, -ENOMEM);
    query->choice.labels = choice->labels;
    query->choice.label_count = choice->label_count;
    struct time_span *range = &query->wanted.range;
    if (range->start_ns < choice->span.end_ns && choice->span.start_ns < range->end_ns)
        *range = (struct time_span){MAX(range->start_ns, choice->span.start_ns),
                                    MIN(range->end_ns, choice->span.end_ns)};
    query->wanted.recent_ns = 0;
    return 0;
}

void narrowing_free(struct narrowing *narrowing) {
    free(narrowing->choice.labels);
    status_free(&narrowing->status);
}

static int load_side(struct database *database, const struct status_job *job, struct profile **labelled,
                     struct steps *steps, struct error *error) {
    struct job_choice choice = {0};
    struct profile *profile = NULL;
    int result = error_from_code(error, job_choice_add(&choice, job));
    if (result == 0)
        result = job_choice_gather(&profile, database, &choice, error);
    for (size_t i = 0; result == 0 && i < job->count; i++)
        if (job->rows[i].state != PROCESS_SILENT && job->rows[i].state != PROCESS_ENDED)
            profile_mark_complete(profile, job->rows[i].process->id);
    if (result == 0 && !(*labelled = phases_label(profile, steps)))
        result = error_from_code(error, -ENOMEM);
    profile_free(profile);
    free(choice.labels);
    return result;
}

static int write_diff(FILE *out, struct database *database, const struct status *status,
                      const struct query *query, struct error *error) {
    struct profile *sides[DIFF_SIDES] = {0};
    struct diff_request wanted = {.metric = METRIC_GPU_TIME};
    struct diff diff = {0};
    struct export_request request = {EXPORT_HTML, .page = {.reading.metric = METRIC_GPU_TIME, .diff = &diff}};
    char names[DIFF_SIDES][320] = {""};
    int result = 0;
    for (enum diff_side side = 0; side < DIFF_SIDES && result == 0; side++) {
        const struct status_job *job;
        if ((result = find_job(status, query->jobs[side], &job, error)) < 0)
            break;
        TEXT_APPEND(names[side], "%.200s of %s", job->first->command,
                    query_time_write(job->first->start_ns / SECOND * SECOND).text);
        request.page.side_names[side] = names[side];
        result = load_side(database, job, &sides[side], &wanted.steps[side], error);
        wanted.sides[side] = sides[side];
        if (wanted.steps[side].count)
            TEXT_APPEND(names[side], ": %s steps of %s", text_of_count(wanted.steps[side].count).text,
                        text_of_duration(wanted.steps[side].median_ns).text);
    }
    if (result == 0)
        result = error_from_code(error, diff_build(&diff, &wanted));
    if (result == 0)
        result = error_from_code(error, export_write(out, diff.both, &request));
    diff_free(&diff);
    for (enum diff_side side = 0; side < DIFF_SIDES; side++)
        profile_free(sides[side]);
    return result;
}

static int write_status(FILE *out, const struct status *status, const struct query *query,
                        struct error *error) {
    struct status_request request = {query->status_form == STATUS_JSON, query->status_form == STATUS_STACKS,
                                     .leaves_out_past = true};
    int result = query->jobs[0] ? find_job(status, query->jobs[0], &request.job, error) : 0;
    return result < 0 ? result
                      : error_from_code(error, status_write(&(struct terminal){out, .width = query->width},
                                                            status, &request));
}

int job_queries_answer(struct state *state, struct database *database, const struct query *query,
                       struct http_answer *answer, struct error *error) {
    if (query->kind == QUERY_JOBS) {
        state->board.viewed_ns = clock_ns(CLOCK_MONOTONIC);
        sem_post(&state->surveyor_wakeup);
    }
    struct status status = {0};
    struct memory_stream text;
    int result = memory_stream_begin(&text);
    result = error_from_code(error, result < 0 ? result : job_board_status(&state->board, &status));
    if (result == 0)
        result = query->kind == QUERY_JOBS
                     ? error_from_code(error, job_list_write(text.out, &state->board, &status))
                 : query->kind == QUERY_STATUS ? write_status(text.out, &status, query, error)
                                               : write_diff(text.out, database, &status, query, error);
    if (memory_stream_finish(&text, 0) < 0 && result == 0)
        result = error_from_code(error, -ENOMEM);
    answer->body = (struct bytes){text.data, text.size};
    answer->type = query->kind == QUERY_DIFF           ? export_formats[EXPORT_HTML].media_type
                   : query->status_form == STATUS_JSON ? "application/json"
                                                       : "text/plain; charset=utf-8";
    status_free(&status);
    return result;
}

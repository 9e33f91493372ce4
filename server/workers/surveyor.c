// Works out what the list of jobs shows, in the background, so that the list itself reads no history.
#include "base/background_thread.h"
#include "server/workers/job_choice.h"
#include "server/workers/old_glibc.h"
#include "server/workers/workers.h"
#include "stackmerge/analysis/answer.h"
#include "stackmerge/view/selection.h"

#include <errno.h>
#include <malloc.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>

#define SHORTEST_REST_NS SECOND
#define DAY_NS (86400 * SECOND)
#define VIEWED_FOR_NS (60 * SECOND)

// One reading of the history serves so many jobs. While nobody looks, it rests so many times as long as it
// worked.
enum { BATCH = 32, REST_FACTOR = 30, NICENESS = 10 };

static int recall(struct state *state, struct database *database, int64_t recent_ns) {
    struct plan plan;
    struct profile *profile = NULL;
    struct error ignored;
    int result =
        plan_make(&plan, database, &(struct plan_request){ALL_TIME, recent_ns, .buckets = 1}, &ignored);
    if (result == 0)
        result = gather(&profile, &plan, &(struct choice){.needs_processes = true}, &ignored);
    if (result == 0)
        job_board_recall(&state->board, profile);
    state_suspect(state, plan.damaged);
    profile_free(profile);
    segments_free(&plan.segments);
    return result;
}

static void fill_digest(struct digest *digest, const struct answer *answer) {
    const struct findings *findings = &answer->findings;
    digest->step_ns = answer->steps.median_ns;
    for (enum phase phase = 0; phase < SHOWN_PHASES; phase++)
        digest->idle_ns += answer->phases[phase].idle_ns;
    digest->wasted_ns = digest->idle_ns;
    for (size_t i = 0; i < findings->count; i++)
        digest->wasted_ns +=
            finding_kind_infos[findings->all[i].kind].is_work ? findings->all[i].stake_ns : 0;
    digest->wasted_ns += llround(ranks_held_up_ns(&answer->ranks));
    if (answer->ranks.count && answer->ranks.jobs->stragglers) {
        const struct rank *slowest = answer->ranks.jobs->ranks;
        const struct rank_line *culprit = comparison_culprit(answer->ranks.jobs);
        TEXT_APPEND(digest->title, "Straggler %s %s", answer->ranks.key, slowest->name);
        TEXT_APPEND(digest->line, "%s", culprit ? rows_at(&answer->rows, culprit->row)->name : "");
        TEXT_APPEND(digest->stake.text, "%s slower",
                    text_of_long_duration(llround(slowest->own_ns - slowest->median_ns)).text);
        return;
    }
    if (!findings->count)
        return;
    TEXT_APPEND(digest->title, "%s", findings->all->title);
    TEXT_APPEND(digest->line, "%s", findings->all->name);
    digest->stake = finding_stake(findings->all, findings);
}

// The list adds what the heartbeats say. `batch` is NULL if it could not be read.
static void digest_job(struct state *state, const struct profile *batch, const struct status_job *job) {
    struct digest digest = job_board_digest(&state->board, job);
    struct job_choice own = {0};
    struct profile *part = batch && job_choice_add(&own, job) == 0 ? profile_new(NULL) : NULL;
    struct profile *labelled = NULL;
    struct steps steps;
    if (part && selection_copy(part, batch, &(struct selection){0, INT64_MAX, own.labels, own.label_count},
                               NULL) == 0) {
        for (size_t i = 0; i < job->count; i++)
            profile_set_heartbeat(part, job->rows[i].process->id, NULL, 0);
        labelled = phases_label(part, &steps);
    }
    struct answer answer = {0};
    if (labelled && answer_build(&answer, labelled, steps, NULL) == 0) {
        digest = (struct digest){digest.job, .version = job_version(job)};
        fill_digest(&digest, &answer);
    }
    digest.made_ns = clock_ns(CLOCK_MONOTONIC);
    job_board_set_digest(&state->board, &digest);
    answer_free(&answer);
    profile_free(labelled);
    profile_free(part);
    free(own.labels);
}

struct due {
    int64_t made_ns;
    const struct status_job *job;
};

static int stalest_first(const void *left, const void *right) {
    const struct due *a = left;
    const struct due *b = right;
    return a->made_ns != b->made_ns ? (a->made_ns > b->made_ns) * 2 - 1
                                    : (a->job > b->job) - (a->job < b->job);
}

static struct time_span span_of(const struct status_job *job) {
    struct time_span span = {job->first->start_ns, 0};
    for (size_t i = 0; i < job->count; i++)
        span.end_ns = MAX(span.end_ns, job->rows[i].process->end_ns);
    return span;
}

// Moves the first, and those that can share a reading with it, to the front. A reading has only so many
// buckets, so it must not be far longer than any of its jobs.
static size_t choose_batch(struct due *due, size_t count) {
    struct time_span all = {INT64_MAX, 0};
    int64_t shortest_ns = INT64_MAX;
    size_t chosen = 0;
    for (size_t i = 0; i < count && chosen < BATCH; i++) {
        struct time_span own = span_of(due[i].job);
        struct time_span joint = {MIN(all.start_ns, own.start_ns), MAX(all.end_ns, own.end_ns)};
        int64_t least_ns = MIN(shortest_ns, own.end_ns - own.start_ns);
        if (chosen && (joint.end_ns - joint.start_ns) / 2 > MAX(least_ns, 30 * SECOND))
            continue;
        all = joint;
        shortest_ns = least_ns;
        struct due moved = due[i];
        due[i] = due[chosen];
        due[chosen++] = moved;
    }
    return chosen;
}

// Returns whether any job has never had its turn.
static bool digest_some(struct state *state, struct database *database) {
    struct status status;
    struct due *due =
        job_board_status(&state->board, &status) == 0 ? calloc(status.job_count + 1, sizeof *due) : NULL;
    size_t count = 0;
    for (size_t i = 0; due && i < status.job_count; i++) {
        struct digest digest = job_board_digest(&state->board, &status.jobs[i]);
        if (digest.version != job_version(&status.jobs[i]))
            due[count++] = (struct due){digest.made_ns, &status.jobs[i]};
    }
    if (count)
        qsort(due, count, sizeof *due, stalest_first);
    size_t chosen = choose_batch(due, count);
    bool has_more = false;
    for (; count > chosen; count--)
        has_more = has_more || !due[count - 1].made_ns;
    struct job_choice choice = {0};
    int result = count ? 0 : -ENOENT;
    for (size_t i = 0; i < count && result == 0; i++)
        result = job_choice_add(&choice, due[i].job);
    struct profile *batch = NULL;
    if (result == 0)
        (void)job_choice_gather(&batch, database, &choice, &(struct error){""});
    for (size_t i = 0; i < count && !state->is_stopping; i++)
        digest_job(state, batch, due[i].job);
    profile_free(batch);
    free(choice.labels);
    free(due);
    status_free(&status);
    if (count)
        malloc_trim(0);
    return has_more;
}

static bool is_viewed(const struct state *state) {
    return state->board.viewed_ns && clock_ns(CLOCK_MONOTONIC) - state->board.viewed_ns < VIEWED_FOR_NS;
}

void surveyor_run(struct state *state, struct database *database) {
    (void)setpriority(PRIO_PROCESS, (id_t)current_thread_id(), getpriority(PRIO_PROCESS, 0) + NICENESS);
    for (bool has_recalled = false; !state->is_stopping;) {
        int64_t began_ns = clock_ns(CLOCK_MONOTONIC);
        if (!has_recalled) {
            int result = recall(state, database, 0);
            has_recalled = (result == -EOVERFLOW ? recall(state, database, DAY_NS) : result) != -EBADMSG;
        }
        bool has_more = digest_some(state, database);
        int64_t ended_ns = clock_ns(CLOCK_MONOTONIC);
        int64_t took_ns = ended_ns - began_ns;
        while (!state->is_stopping) {
            int64_t rest_ns = !is_viewed(state) ? MAX(took_ns * REST_FACTOR, SHORTEST_REST_NS)
                              : has_more        ? 0
                                                : MAX(took_ns, SHORTEST_REST_NS);
            int64_t left_ns = ended_ns + rest_ns - clock_ns(CLOCK_MONOTONIC);
            if (left_ns <= 0)
                break;
            struct timespec until = clock_deadline(left_ns);
            old_glibc_sem_wait(&state->surveyor_wakeup, &until);
        }
    }
}

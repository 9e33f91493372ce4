#include "stackmerge/analysis/status/status.h"

#include "base/hash.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

static uint64_t hash_stack(uint64_t hash, const struct profile *stacks, uint32_t stack) {
    for (; stack; stack = profile_stack(stacks, stack)->parent) {
        const struct frame *frame = profile_leaf(stacks, stack);
        hash = hash_mix(hash_bytes(hash, frame->name, strlen(frame->name)), frame->line);
    }
    return hash;
}

static void judge_row(struct status_row *row, int64_t now_ns, int64_t job_heard_ns) {
    const struct process *process = row->process;
    enum process_state gone = process->ending ? PROCESS_ENDED : PROCESS_SILENT;
    // Ranks that are killed together were all there a moment before.
    bool is_outlived = process_is_overdue(process, job_heard_ns);
    row->last =
        process->heartbeat ? heartbeat_judge(process->heartbeat) : (struct activity_now){.state = gone};
    row->last.state =
        is_outlived && (row->last.state != PROCESS_STUCK || !row->entry.rank) ? gone : row->last.state;
    row->state = process->ending || process_is_overdue(process, now_ns) ? gone
                 : process->heartbeat                                   ? row->last.state
                                                                        : PROCESS_WORKING;
    if (!process->heartbeat && !is_outlived && !process->ending)
        row->last.state = PROCESS_WORKING;
    if (row->entry.rank || row->entry.worker)
        TEXT_APPEND(row->name, "%s %s", row->entry.rank ? "rank" : "worker",
                    row->entry.rank ? row->entry.rank : row->entry.worker);
    else
        TEXT_APPEND(row->name, "pid %lld", (long long)process->pid);
}

static void mark_waiting(struct status_row *row) {
    row->state = row->state == PROCESS_STUCK ? PROCESS_WAITING : row->state;
    row->last.state = PROCESS_WAITING;
}

static bool is_in_collective(const struct status_row *row) {
    return row->entry.rank && row->last.waits_for_ranks && row->last.state != PROCESS_WORKING &&
           row->last.state != PROCESS_SILENT && row->last.state != PROCESS_ENDED;
}

static int by_hash(const void *left, const void *right) {
    const struct status_row *a = *(struct status_row *const *)left;
    const struct status_row *b = *(struct status_row *const *)right;
    return a->stack_hash != b->stack_hash ? (a->stack_hash > b->stack_hash) * 2 - 1 : (a > b) - (a < b);
}

// `order` is room for its rows.
static void group_stacks(struct status_job *job, struct status_row **order) {
    size_t count = 0;
    for (struct status_row *row = job->rows; row < job->rows + job->count; row++) {
        if (!row->is_in_hang)
            continue;
        bool is_gone = row->last.state == PROCESS_SILENT || row->last.state == PROCESS_ENDED;
        row->stack_hash = is_gone ? row->last.state : 0;
        if (!is_gone && row->last.thread)
            row->stack_hash = hash_stack(0, row->process->heartbeat->stacks, row->last.thread->stack);
        if (!is_gone && row->last.launch)
            row->stack_hash =
                hash_stack(row->stack_hash, row->process->heartbeat->stacks, row->last.launch->stack);
        order[count++] = row;
    }
    qsort((void *)order, count, sizeof *order, by_hash);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && order[end]->stack_hash == order[first]->stack_hash)
            end++;
        for (size_t i = first; i < end; i++) {
            order[i]->like = order[first];
            order[i]->alike = end - first;
        }
    }
}

// Those that are in no collective hold up those that are. Failing that, it is the one rarest stack.
static void find_culprits(struct status_job *job) {
    const struct status_row *rarest = NULL;
    size_t inside = 0;
    size_t outside = 0;
    size_t groups = 0;
    bool is_tied = false;
    for (struct status_row *row = job->rows; row < job->rows + job->count; row++) {
        if (!row->is_in_hang || !row->entry.rank)
            continue;
        inside += is_in_collective(row);
        outside += !is_in_collective(row);
        if (row->like != row)
            continue;
        groups++;
        is_tied = rarest && (row->alike == rarest->alike || (is_tied && row->alike > rarest->alike));
        rarest = !rarest || row->alike < rarest->alike ? row : rarest;
    }
    for (struct status_row *row = job->rows; row < job->rows + job->count; row++) {
        row->is_culprit =
            row->is_in_hang && row->entry.rank &&
            (inside && outside ? !is_in_collective(row) : groups > 1 && !is_tied && row->like == rarest);
        if (row->is_culprit && (!job->culprit || row->last.state < job->culprit->last.state))
            job->culprit = row;
    }
    for (struct status_row *row = job->rows; row < job->rows + job->count && job->culprit; row++)
        if (!row->is_culprit && is_in_collective(row))
            mark_waiting(row);
}

// A rank's children inherit its label. The first that is still there stands for it, or else the last to go.
static void drop_helpers_ranks(struct status_job *job) {
    struct status_row *chosen = job->rows;
    for (struct status_row *row = job->rows + 1; row < job->rows + job->count; row++) {
        if (!row->entry.rank || row->entry.rank != chosen->entry.rank) {
            chosen = row;
            continue;
        }
        bool are_there = !process_is_overdue(row->process, job->heard_ns) &&
                         !process_is_overdue(chosen->process, job->heard_ns);
        bool replaces = are_there
                            ? row->process->start_ns < chosen->process->start_ns
                            : process_last_heard_ns(row->process) > process_last_heard_ns(chosen->process);
        (replaces ? chosen : row)->entry.rank = NULL;
        chosen = replaces ? row : chosen;
    }
}

static void judge_job(struct status_job *job, int64_t now_ns, struct status_row **order) {
    struct status_row *end = job->rows + job->count;
    for (const struct status_row *row = job->rows; row < end; row++)
        job->heard_ns = MAX(job->heard_ns, process_last_heard_ns(row->process));
    drop_helpers_ranks(job);
    bool has_working_rank = false;
    for (struct status_row *row = job->rows; row < end; row++) {
        judge_row(row, now_ns, job->heard_ns);
        has_working_rank = has_working_rank || (row->entry.rank && row->last.state == PROCESS_WORKING);
    }
    bool holds_ranks = false;
    for (struct status_row *row = job->rows; row < end; row++) {
        // As while one rank evaluates or compiles.
        if (has_working_rank && is_in_collective(row))
            mark_waiting(row);
        holds_ranks = holds_ranks || (row->last.state == PROCESS_STUCK && is_in_collective(row));
        if (row->last.state == PROCESS_STUCK && !job->stuck)
            job->stuck = row;
    }
    job->state = PROCESS_ENDED;
    for (struct status_row *row = job->rows; row < end; row++) {
        row->is_in_hang = job->stuck && (row->last.state == PROCESS_STUCK || is_in_collective(row) ||
                                         (holds_ranks && row->entry.rank));
        enum process_state state =
            row->state == PROCESS_WAITING && has_working_rank ? PROCESS_WORKING : row->state;
        // One that was killed long ago says nothing of a job that has gone on without it.
        bool is_past = row->last.state == PROCESS_SILENT && !row->entry.rank;
        job->state = is_past && job->count > 1 ? job->state : MIN(job->state, state);
    }
    if (job->stuck) {
        group_stacks(job, order);
        find_culprits(job);
    }
}

static int by_job_then_name(const void *left, const void *right) {
    const struct status_row *a = left;
    const struct status_row *b = right;
    if (a->entry.job != b->entry.job)
        return (a->entry.job > b->entry.job) * 2 - 1;
    const char *names[] = {a->entry.rank ? a->entry.rank : a->entry.worker,
                           b->entry.rank ? b->entry.rank : b->entry.worker};
    int order = names[0] && names[1] ? strverscmp(names[0], names[1]) : !names[0] - !names[1];
    return order ? order : strcmp(a->process->id, b->process->id);
}

static int latest_first(const void *left, const void *right) {
    const struct process *a = ((const struct status_job *)left)->first;
    const struct process *b = ((const struct status_job *)right)->first;
    return a->start_ns != b->start_ns ? (a->start_ns < b->start_ns) * 2 - 1 : strcmp(a->id, b->id);
}

static int fill(struct status *status, const struct jobs *jobs) {
    size_t count = profile_sizes(status->roster).processes;
    status->rows = calloc(count + 1, sizeof *status->rows);
    status->jobs = calloc((size_t)jobs->count + 1, sizeof *status->jobs);
    struct status_row **order = (struct status_row **)calloc(count + 1, sizeof *order);
    if (!status->rows || !status->jobs || !order) {
        free((void *)order);
        return -ENOMEM;
    }
    status->row_count = count;
    status->job_count = jobs->count;
    for (uint32_t id = 0; id < count; id++)
        status->rows[id] =
            (struct status_row){profile_process(status->roster, id), .entry = jobs->by_process[id]};
    qsort(status->rows, count, sizeof *status->rows, by_job_then_name);
    for (struct status_row *row = status->rows, *end = row; row < status->rows + count; row = end) {
        while (end < status->rows + count && end->entry.job == row->entry.job)
            end++;
        struct status_job *job = &status->jobs[row->entry.job];
        *job = (struct status_job){profile_process(status->roster, jobs->firsts[row->entry.job]), row,
                                   .count = (size_t)(end - row)};
        judge_job(job, status->now_ns, order);
    }
    qsort(status->jobs, status->job_count, sizeof *status->jobs, latest_first);
    free((void *)order);
    return 0;
}

int status_build(struct status *status, const struct profile *profile, int64_t now_ns) {
    *status = (struct status){profile_new(NULL), .now_ns = now_ns};
    struct jobs jobs = {0};
    int result = status->roster ? roster_add(status->roster, profile) : -ENOMEM;
    if (result == 0)
        result = jobs_find(&jobs, status->roster);
    if (result == 0)
        result = fill(status, &jobs);
    status->kinship = result == 0 ? jobs_kinship(&jobs, status->roster) : ONE_JOB;
    jobs_free(&jobs);
    return result;
}

void status_free(struct status *status) {
    free(status->rows);
    free(status->jobs);
    profile_free(status->roster);
    *status = (struct status){0};
}

const struct status_job *status_find_job(const struct status *status, const char *process_id) {
    for (const struct status_job *job = status->jobs; job < status->jobs + status->job_count; job++)
        for (size_t i = 0; i < job->count; i++)
            if (strcmp(job->rows[i].process->id, process_id) == 0)
                return job;
    return NULL;
}

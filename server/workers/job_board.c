#include "server/workers/job_board.h"

#include "base/hash.h"
#include "stackmerge/model/copier.h"

#include <errno.h>
#include <stdlib.h>

// Past any of these, the half that was heard of longest ago is forgotten. Its data stays in the history.
enum { MAX_PROCESSES = 16384, MAX_TOKENS = 16 * MAX_PROCESSES, MAX_TEXT_BYTES = 32 << 20 };
// A heartbeat with more text than this is not kept.
enum { MAX_HEARTBEAT_BYTES = 256 << 10 };

int job_board_init(struct job_board *board) {
    *board = (struct job_board){PTHREAD_MUTEX_INITIALIZER, .roster = profile_new(NULL)};
    table_init(&board->digests, sizeof(uint64_t), sizeof(struct digest), NO_ID);
    return board->roster ? 0 : -ENOMEM;
}

void job_board_free(struct job_board *board) {
    profile_free(board->roster);
    table_clear(&board->digests);
}

static int latest_first(const void *left, const void *right) {
    int64_t a = process_last_heard_ns(left);
    int64_t b = process_last_heard_ns(right);
    return (a < b) - (a > b);
}

static struct profile *later_half(const struct profile *roster) {
    struct profile_sizes sizes = profile_sizes(roster);
    struct process *rows = calloc((size_t)sizes.processes + 1, sizeof *rows);
    struct copier copier;
    int result = copier_begin(&copier, roster);
    result = rows ? result : -ENOMEM;
    for (uint32_t id = 0; id < sizes.processes && rows; id++)
        rows[id] = *profile_process(roster, id);
    if (rows)
        qsort(rows, sizes.processes, sizeof *rows, latest_first);
    for (uint32_t id = 0; id < sizes.processes / 2 && id < MAX_PROCESSES / 2 && result == 0; id++)
        result = copier_add_process(&copier, rows[id]);
    for (uint32_t id = 0; id < sizes.samples && result == 0; id++)
        if (profile_find_process(copier.into,
                                 profile_label_value(roster, profile_sample(roster, id)->labels, "process")))
            result = copier_add_sample(&copier, id, COPY_ALL);
    free(rows);
    return copier_finish(&copier, result);
}

static void keep_within_limits(struct job_board *board) {
    struct profile_sizes sizes = profile_sizes(board->roster);
    bool is_full =
        sizes.processes > MAX_PROCESSES || sizes.samples > MAX_TOKENS || sizes.string_bytes > MAX_TEXT_BYTES;
    struct profile *rest = is_full ? later_half(board->roster) : NULL;
    if (!rest)
        return;
    profile_free(board->roster);
    board->roster = rest;
    table_clear(&board->digests);
}

void job_board_hear(struct job_board *board, const struct profile *delta) {
    pthread_mutex_lock(&board->lock);
    (void)roster_add(board->roster, delta);
    for (uint32_t id = 0; id < profile_sizes(delta).processes; id++) {
        const struct process *process = profile_process(delta, id);
        bool fits = process->heartbeat &&
                    profile_sizes(process->heartbeat->stacks).string_bytes <= MAX_HEARTBEAT_BYTES;
        profile_set_heartbeat(board->roster, process->id, fits ? process->heartbeat : NULL,
                              clock_ns(CLOCK_REALTIME));
        if (fits)
            board->heartbeat_ns = clock_ns(CLOCK_MONOTONIC);
    }
    keep_within_limits(board);
    pthread_mutex_unlock(&board->lock);
}

void job_board_recall(struct job_board *board, const struct profile *profile) {
    pthread_mutex_lock(&board->lock);
    (void)roster_add(board->roster, profile);
    keep_within_limits(board);
    pthread_mutex_unlock(&board->lock);
}

void job_board_refresh(struct job_board *board, struct profile *profile) {
    pthread_mutex_lock(&board->lock);
    for (uint32_t id = 0; id < profile_sizes(profile).processes; id++) {
        const struct process *latest = profile_find_process(board->roster, profile_process(profile, id)->id);
        if (latest)
            profile_set_heartbeat(profile, latest->id, latest->heartbeat, latest->heartbeat_ns);
    }
    pthread_mutex_unlock(&board->lock);
}

int job_board_status(struct job_board *board, struct status *status) {
    pthread_mutex_lock(&board->lock);
    int result = status_build(status, board->roster, clock_ns(CLOCK_REALTIME));
    pthread_mutex_unlock(&board->lock);
    return result;
}

uint64_t job_version(const struct status_job *job) {
    uint64_t version = 0;
    for (size_t i = 0; i < job->count; i++)
        version =
            hash_mix(version, (uint64_t)job->rows[i].process->recorded_ns + job->rows[i].process->ending);
    return version | 1;
}

struct digest job_board_digest(struct job_board *board, const struct status_job *job) {
    struct digest digest = {.job = hash_bytes(0, job->first->id, strlen(job->first->id))};
    pthread_mutex_lock(&board->lock);
    uint32_t row = table_find(&board->digests, &digest);
    if (row != NO_ID)
        digest = *(struct digest *)table_row(&board->digests, row);
    pthread_mutex_unlock(&board->lock);
    return digest;
}

void job_board_set_digest(struct job_board *board, const struct digest *digest) {
    pthread_mutex_lock(&board->lock);
    uint32_t row = table_intern(&board->digests, digest);
    if (row != NO_ID)
        *(struct digest *)table_row(&board->digests, row) = *digest;
    pthread_mutex_unlock(&board->lock);
}

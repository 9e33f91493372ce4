// What each process is doing, seen beside the others of its job, and who holds up a job that is stuck.
// docs/status.md has the rules.
#pragma once

#include "base/text.h"
#include "stackmerge/analysis/status/roster.h"
#include "stackmerge/state/process_state.h"

// Its pointers last as long as the status does.
struct status_row {
    const struct process *process;
    struct roster_entry entry;
    char name[96];            // printable, such as "rank 3" or "pid 4711"
    enum process_state state; // at present
    struct activity_now
        last; // at its last heartbeat, unless its job has outlived that; without one, silent or ended
    // In a job that is stuck: the first row with the same stack, and how many have it.
    const struct status_row *like;
    size_t alike;
    uint64_t stack_hash;
    bool is_in_hang, is_culprit;
};

struct status_job {
    const struct process *first;
    struct status_row *rows; // by rank
    size_t count;
    enum process_state state;         // the gravest of its rows', but for waiting
    const struct status_row *stuck;   // NULL unless it is stuck, or was when last heard from
    const struct status_row *culprit; // NULL unless one stack differs from the others'
    int64_t heard_ns;                 // Unix time: the last that was heard of any of them
};

struct status {
    struct profile *roster;
    struct status_row *rows;
    size_t row_count;
    struct status_job *jobs; // the latest first
    size_t job_count;
    enum kinship kinship;
    int64_t now_ns;
};

// `now_ns` is the Unix time. Returns 0 or -ENOMEM; call status_free
// after either.
int status_build(struct status *status, const struct profile *profile, int64_t now_ns);
// It may also be all zero.
void status_free(struct status *status);
// The one with that process, or NULL.
const struct status_job *status_find_job(const struct status *status, const char *process_id);

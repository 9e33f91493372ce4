// What each of Dask's or Ray's tasks took and caused, by the label TASK_KEY. Strings and frames are the
// profile's.
#pragma once

#include "stackmerge/analysis/attribution/work_tally.h"
#include "stackmerge/model/task_notes.h"
#include "stackmerge/rules/frame_role.h"

#define NO_TASK "[no task]"

// What a sample is to its task. viewer/tasks.js has these too.
enum task_part {
    PART_OWN = MOVE_NONE,
    PART_TRANSFER = MOVE_TRANSFER, // its copies and calls, and the gaps in which the host was at it
    PART_SPILL = MOVE_SPILL,
    PART_BETWEEN, // a gap in which the worker had no task
    PART_RUN,     // a NOTE_RUN
    PART_NOTE,    // any other
};

enum task_part task_part_of(const struct profile *profile, const struct sample *sample);

// For a stack under MARKER_TRANSFER: the name of its peer's frame, or else that marker's.
const char *task_peer_of(const struct profile *profile, uint32_t stack);

struct task_row {
    const char *name; // the key: NULL for no task. Of a peer, its frame's
    int64_t gpu_ns;   // with that of the moves
    struct work_tally moves[MOVES];
    int64_t idle_ns; // of the gaps that its launches ended, but for those between tasks
    int64_t runs, run_ns;
    const struct frame *submitter; // the client's line, or NULL
};

struct tasks {
    // Most GPU time first. A task that never used the GPU has no row; nor has any if none did.
    struct task_row *all, *peers;
    size_t count, peer_count;
    int64_t gpu_ns, runs; // of all rows
    bool lead;            // they have so much of the GPU time that they come first
};

// Returns 0 or -ENOMEM; call tasks_free after either.
int tasks_build(struct tasks *tasks, const struct profile *profile, bool only_steady);
// It may also be all zero.
void tasks_free(struct tasks *tasks);

static inline const char *task_name(const struct task_row *row) {
    return row->name ? row->name : NO_TASK;
}

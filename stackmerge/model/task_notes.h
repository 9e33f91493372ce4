// What the Dask plugin and the Ray hook tell of tasks, beyond their launches. A note is a range that holds no
// work, with the task's labels, so it is stored, merged and selected like any other sample.
#pragma once

#include "stackmerge/model/profile.h"

#define TASK_KEY "task"
#define WORKER_KEY "worker"
// Within a transfer: "to ADDRESS" or "from ADDRESS". It becomes a frame under MARKER_TRANSFER.
#define PEER_KEY "worker-peer"
#define MARKER_TO_CLIENT "[to the client]"

// python-shim/cuflame/_tasks.py has these too.
enum task_note {
    NOTE_RUN,       // of one task
    NOTE_FETCH,     // a worker had nothing to run while data was on its way
    NOTE_SUBMITTED, // by the client's line that is the frame above
    // A worker had nothing to run while tasks waited.
    NOTE_STARVED,
    NOTE_PAUSED,
    TASK_NOTES
};

extern const char *const task_note_names[TASK_NOTES];

// TASK_NOTES if the frame is no note.
enum task_note task_note_of(const struct frame *frame);

// The kinds of thing a profile counts, and the names they have in files and on the command line.
#pragma once

#include <stdbool.h>

enum frame_kind {
    FRAME_MARKER, // cuflame's own word, such as [other]
    FRAME_PYTHON,
    FRAME_NATIVE,
    FRAME_CALL, // a CUDA call, by the runtime's name if it came through that; or an MPI call
    FRAME_KERNEL,
    FRAME_COPY,
    FRAME_MEMSET,
    FRAME_TEXT,  // from a folded file: a name and no more
    FRAME_RANGE, // an NVTX range: "name", or "domain:name"
    FRAME_IDLE,  // a kind of gap on a GPU, such as [stall]
    // What came before a gap: the user's line that launched the last work, or that waited for it.
    FRAME_AFTER,
    FRAME_AFTER_WAIT,
    FRAME_KINDS
};

// Every metric adds up over stacks, labels and time. For that, METRIC_LIVE is kept as the change within a
// bucket: its sum up to some time is the level at that time.
enum metric {
    METRIC_GPU_TIME,
    METRIC_COUNT,
    METRIC_BYTES,
    METRIC_HOST_TIME,
    METRIC_IDLE,
    METRIC_ALLOC,
    METRIC_LIVE,
    METRIC_RANGE_TIME, // nested ranges each have all of theirs, so no flame graph shows it
    METRIC_FOLDED,     // the counts of a folded file, whose unit nobody knows
    METRICS
};

// What a sample counts. Its leaf frame tells, and its durations are those of such things.
enum subject { SUBJECT_WORK, SUBJECT_CALL, SUBJECT_GAP, SUBJECT_RANGE, SUBJECTS };

// What can be going on at one moment, for one GPU. A state has a bit for each, and files hold those bits.
enum activity {
    ACTIVITY_KERNEL,
    ACTIVITY_COMMUNICATION, // a kernel of NCCL's or the like
    ACTIVITY_HTOD,
    ACTIVITY_DTOH,
    ACTIVITY_DTOD, // with memsets, and any other copy
    ACTIVITY_PTOP,
    ACTIVITY_CALL, // on the host
    ACTIVITY_WAIT, // a call that blocks until the GPU has done something
    ACTIVITIES
};

#define STATE_OF(activity) (1U << (activity))

enum { STATE_DEVICE = STATE_OF(ACTIVITY_CALL) - 1, STATES = STATE_OF(ACTIVITIES) };

enum series_kind {
    SERIES_BUSY,
    SERIES_FIRST_START,
    SERIES_LAST_END,
    SERIES_STATES,
    SERIES_PEAK_MEMORY,
    SERIES_PAUSED, // of a process, so its labels name no GPU
    SERIES_KINDS
};

enum merge_rule { MERGE_SUM, MERGE_MIN, MERGE_MAX, MERGE_RULES };

enum loss {
    LOSS_CUPTI_DROPPED,
    LOSS_BACKLOG,
    LOSS_BAD_TIME,
    LOSS_UNFINISHED,
    LOSS_NO_MEMORY,
    LOSS_EXPIRED,
    LOSS_UNLABELLED,
    LOSS_LATE,
    LOSS_REFUSED,
    LOSS_EVENTS,
    LOSS_UNTRACKED,
    LOSS_UNRECORDED,
    LOSS_CONDITIONAL,
    LOSS_DEVICE_LAUNCHED,
    LOSS_PROCESSES,
    LOSS_RANGE_CUT,
    LOSSES
};

// The names of the one kernel that stands for the time in such a launch that has no record.
#define WORK_IN_CONDITIONAL "[unrecorded conditional nodes]"
#define WORK_FROM_DEVICE "[launched from the device]"

struct metric_info {
    const char *name, *unit, *title;
    enum subject subject;
};

struct series_info {
    const char *name, *unit;
    enum merge_rule rule;
};

struct loss_info {
    const char *name;
    bool drops_record;      // the operation is in no sample; otherwise only a detail of it is lost
    const char *meaning;    // completes "N operations were ..."
    const char *one, *many; // in place of "operation" and "operations", unless NULL
};

extern const char *const frame_kind_names[FRAME_KINDS];
extern const char *const merge_rule_names[MERGE_RULES];
extern const struct metric_info metric_infos[METRICS];
extern const struct series_info series_infos[SERIES_KINDS];
extern const struct loss_info loss_infos[LOSSES];

// Kernels, copies and memsets: the leaves that stand for work on a GPU.
bool frame_kind_is_operation(enum frame_kind kind);
enum subject frame_kind_subject(enum frame_kind leaf);
// The metric that the subject's durations add up to.
enum metric subject_time(enum subject subject);
// Whether it makes a flame graph.
bool metric_is_drawn(enum metric metric);

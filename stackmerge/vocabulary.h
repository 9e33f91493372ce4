// The kinds of thing a profile counts, and the names they have in files and on the command line.
#pragma once

#include <stdbool.h>

enum frame_kind {
    FRAME_MARKER, // cuflame's own word, such as [other]
    FRAME_PYTHON,
    FRAME_NATIVE,
    FRAME_CALL, // a CUDA call, by the runtime's name if it came through that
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
    METRIC_FOLDED, // the counts of a folded file, whose unit nobody knows
    METRICS
};

enum series_kind { SERIES_BUSY, SERIES_FIRST_START, SERIES_LAST_END, SERIES_KINDS };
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
    LOSSES
};

struct metric_info {
    const char *name, *unit, *title;
};

struct series_info {
    const char *name, *unit;
    enum merge_rule rule;
};

struct loss_info {
    const char *name;
    bool drops_record;   // the operation is in no sample; otherwise only a detail of it is lost
    const char *meaning; // completes "N operations ..."
};

extern const char *const frame_kind_names[FRAME_KINDS];
extern const char *const merge_rule_names[MERGE_RULES];
extern const struct metric_info metric_infos[METRICS];
extern const struct series_info series_infos[SERIES_KINDS];
extern const struct loss_info loss_infos[LOSSES];

// Kernels, copies and memsets: the leaves that stand for work on a GPU.
bool frame_kind_is_operation(enum frame_kind kind);

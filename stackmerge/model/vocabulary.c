#include "stackmerge/model/vocabulary.h"

#include <stddef.h>

const char *const frame_kind_names[FRAME_KINDS] = {
    [FRAME_MARKER] = "marker", [FRAME_PYTHON] = "python", [FRAME_NATIVE] = "native",
    [FRAME_CALL] = "call",     [FRAME_KERNEL] = "kernel", [FRAME_COPY] = "copy",
    [FRAME_MEMSET] = "memset", [FRAME_TEXT] = "text",     [FRAME_RANGE] = "range",
    [FRAME_IDLE] = "idle",     [FRAME_AFTER] = "after",   [FRAME_AFTER_WAIT] = "after-wait",
};

const char *const merge_rule_names[MERGE_RULES] = {
    [MERGE_SUM] = "sum", [MERGE_MIN] = "min", [MERGE_MAX] = "max"};

const struct metric_info metric_infos[METRICS] = {
    [METRIC_GPU_TIME] = {"gpu-time", "ns", "GPU time", SUBJECT_WORK},
    [METRIC_COUNT] = {"count", "1", "Operations", SUBJECT_WORK},
    [METRIC_BYTES] = {"bytes", "bytes", "Bytes", SUBJECT_WORK},
    [METRIC_HOST_TIME] = {"host-time", "ns", "Host time", SUBJECT_CALL},
    [METRIC_IDLE] = {"idle", "ns", "Idle time", SUBJECT_GAP},
    [METRIC_ALLOC] = {"alloc", "bytes", "Allocated", SUBJECT_CALL},
    [METRIC_LIVE] = {"live", "bytes", "Held", SUBJECT_CALL},
    [METRIC_RANGE_TIME] = {"range-time", "ns", "Time in ranges", SUBJECT_RANGE},
    [METRIC_FOLDED] = {"folded", "unknown", "Folded counts", SUBJECT_WORK},
};

// The two times count from the start of their process's recording.
const struct series_info series_infos[SERIES_KINDS] = {
    [SERIES_BUSY] = {"busy", "ns", MERGE_SUM},
    [SERIES_FIRST_START] = {"first-start", "ns", MERGE_MIN},
    [SERIES_LAST_END] = {"last-end", "ns", MERGE_MAX},
    [SERIES_STATES] = {"states", "ns", MERGE_SUM},
    [SERIES_PEAK_MEMORY] = {"peak-memory", "bytes", MERGE_MAX},
    [SERIES_PAUSED] = {"paused", "ns", MERGE_SUM},
};

const struct loss_info loss_infos[LOSSES] = {
    [LOSS_CUPTI_DROPPED] = {"cupti-dropped", true, .meaning = "dropped by CUPTI"},
    [LOSS_BACKLOG] = {"backlog", true, .meaning = "dropped because cuflame fell behind"},
    [LOSS_BAD_TIME] = {"bad-time", true, .meaning = "dropped for impossible timestamps"},
    [LOSS_UNFINISHED] = {"unfinished", true,
                         .meaning = "still running when recording ended, and not counted"},
    [LOSS_NO_MEMORY] = {"no-memory", true, .meaning = "dropped for want of memory"},
    [LOSS_EXPIRED] = {"expired", false, .meaning = "reported after the launching stack was forgotten"},
    [LOSS_UNLABELLED] = {"unlabelled", false,
                         .meaning = "counted without some or all labels, because there were too many"},
    [LOSS_LATE] = {"late", false, .meaning = "reported too late to count in full toward busy time"},
    [LOSS_REFUSED] = {"refused", true, .meaning = "in deltas that the receiver refused"},
    [LOSS_EVENTS] = {"host-events", false,
                     "not counted, because cuflame fell behind or had no room; a range among them may lack "
                     "its GPU time too",
                     "host call, range or gap", "host calls, ranges or gaps"},
    [LOSS_UNTRACKED] = {"untracked", false,
                        "not followed to the free or through migrations, because there were too many",
                        "allocation", "allocations"},
    [LOSS_UNRECORDED] = {"unrecorded", true,
                         "made while CUPTI's records had stopped; the GPU shows as idle then", "launch",
                         "launches"},
    [LOSS_CONDITIONAL] =
        {"conditional", false,
         "not recorded kernel by kernel within conditional nodes; in each, that time counts as one "
         "kernel, " WORK_IN_CONDITIONAL,
         "graph launch", "graph launches"},
    [LOSS_DEVICE_LAUNCHED] =
        {"device-launched", false,
         "able to launch more from the device, which CUPTI does not record; for each, the time "
         "until all had ended counts as one kernel, " WORK_FROM_DEVICE,
         "kernel or graph", "kernels or graphs"},
    [LOSS_PROCESSES] = {"processes", false, "left out, for want of a profile that can be read", "process",
                        "processes"},
    [LOSS_RANGE_CUT] =
        {"range-cut", false,
         "counted outside the ranges that were open, for want of room; those show too little GPU time", NULL,
         NULL},
};

bool frame_kind_is_operation(enum frame_kind kind) {
    return kind == FRAME_KERNEL || kind == FRAME_COPY || kind == FRAME_MEMSET;
}

enum subject frame_kind_subject(enum frame_kind leaf) {
    if (leaf == FRAME_IDLE || leaf == FRAME_AFTER || leaf == FRAME_AFTER_WAIT)
        return SUBJECT_GAP;
    return leaf == FRAME_CALL ? SUBJECT_CALL : leaf == FRAME_RANGE ? SUBJECT_RANGE : SUBJECT_WORK;
}

enum metric subject_time(enum subject subject) {
    static const enum metric metrics[SUBJECTS] = {METRIC_GPU_TIME, METRIC_HOST_TIME, METRIC_IDLE,
                                                  METRIC_RANGE_TIME};
    return metrics[subject];
}

bool metric_is_drawn(enum metric metric) {
    return metric != METRIC_RANGE_TIME;
}

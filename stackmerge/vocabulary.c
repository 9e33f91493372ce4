#include "vocabulary.h"

const char *const frame_kind_names[FRAME_KINDS] = {
    [FRAME_MARKER] = "marker", [FRAME_PYTHON] = "python", [FRAME_NATIVE] = "native",
    [FRAME_CALL] = "call",     [FRAME_KERNEL] = "kernel", [FRAME_COPY] = "copy",
    [FRAME_MEMSET] = "memset", [FRAME_TEXT] = "text",     [FRAME_RANGE] = "range",
    [FRAME_IDLE] = "idle",     [FRAME_AFTER] = "after",   [FRAME_AFTER_WAIT] = "after-wait",
};

const char *const merge_rule_names[MERGE_RULES] = {
    [MERGE_SUM] = "sum", [MERGE_MIN] = "min", [MERGE_MAX] = "max"};

const struct metric_info metric_infos[METRICS] = {
    [METRIC_GPU_TIME] = {"gpu-time", "ns", "GPU time"},
    [METRIC_COUNT] = {"count", "1", "Operations"},
    [METRIC_BYTES] = {"bytes", "bytes", "Bytes"},
    [METRIC_HOST_TIME] = {"host-time", "ns", "Host time"},
    [METRIC_IDLE] = {"idle", "ns", "Idle time"},
    [METRIC_ALLOC] = {"alloc", "bytes", "Allocated"},
    [METRIC_LIVE] = {"live", "bytes", "Held"},
    [METRIC_FOLDED] = {"folded", "unknown", "Folded counts"},
};

// The two times count from the start of their process's recording.
const struct series_info series_infos[SERIES_KINDS] = {
    [SERIES_BUSY] = {"busy", "ns", MERGE_SUM},
    [SERIES_FIRST_START] = {"first-start", "ns", MERGE_MIN},
    [SERIES_LAST_END] = {"last-end", "ns", MERGE_MAX},
};

const struct loss_info loss_infos[LOSSES] = {
    [LOSS_CUPTI_DROPPED] = {"cupti-dropped", true, "dropped by CUPTI"},
    [LOSS_BACKLOG] = {"backlog", true, "dropped because cuflame fell behind"},
    [LOSS_BAD_TIME] = {"bad-time", true, "dropped for impossible timestamps"},
    [LOSS_UNFINISHED] = {"unfinished", true, "still running when recording ended, and not counted"},
    [LOSS_NO_MEMORY] = {"no-memory", true, "dropped for want of memory"},
    [LOSS_EXPIRED] = {"expired", false, "reported after the launching stack was forgotten"},
    [LOSS_UNLABELLED] = {"unlabelled", false,
                         "counted without some or all labels, because there were too many"},
    [LOSS_LATE] = {"late", false, "reported too late to count in full toward busy time"},
    [LOSS_REFUSED] = {"refused", true, "in deltas that the receiver refused"},
};

bool frame_kind_is_operation(enum frame_kind kind) {
    return kind == FRAME_KERNEL || kind == FRAME_COPY || kind == FRAME_MEMSET;
}

#include "stackmerge/model/measures.h"

#include <stdio.h>

const char *const merge_rule_names[MERGE_RULES] = {
    [MERGE_SUM] = "sum", [MERGE_MIN] = "min", [MERGE_MAX] = "max"};

const struct measure metric_infos[METRICS] = {
    [METRIC_GPU_TIME] = {"gpu-time", "ns", MERGE_SUM, "GPU time", SUBJECT_WORK, 0},
    [METRIC_COUNT] = {"count", "1", MERGE_SUM, "Operations", SUBJECT_WORK, 0},
    [METRIC_BYTES] = {"bytes", "bytes", MERGE_SUM, "Bytes", SUBJECT_WORK, 0},
    [METRIC_HOST_TIME] = {"host-time", "ns", MERGE_SUM, "Host time", SUBJECT_CALL, 0},
    [METRIC_IDLE] = {"idle", "ns", MERGE_SUM, "Idle time", SUBJECT_GAP, 0},
    [METRIC_ALLOC] = {"alloc", "bytes", MERGE_SUM, "Allocated", SUBJECT_CALL, 0},
    [METRIC_LIVE] = {"live", "bytes", MERGE_SUM, "Held", SUBJECT_CALL, 0},
    [METRIC_RANGE_TIME] = {"range-time", "ns", MERGE_SUM, "Time in ranges", SUBJECT_RANGE, 0},
    [METRIC_FOLDED] = {"folded", "unknown", MERGE_SUM, "Folded counts", SUBJECT_WORK, 0},
    [METRIC_MESSAGE_BYTES] = {"message-bytes", "bytes", MERGE_SUM, "Message bytes", SUBJECT_WORK, 0},
    [METRIC_BUS_BYTES] = {"bus-bytes", "bytes", MERGE_SUM, "Bus bytes", SUBJECT_WORK, 0},
    [METRIC_PEAK] = {"peak", "bytes", MERGE_SUM, "At the peak", SUBJECT_CALL, 0},
    [METRIC_RESERVED] = {"reserved", "bytes", MERGE_SUM, "Reserved", SUBJECT_CALL, 0},
    [METRIC_OOM] = {"oom", "bytes", MERGE_SUM, "When out of memory", SUBJECT_CALL, 0},
    [METRIC_GROWTH] = {"growth", "bytes/s", MERGE_SUM, "Growth", SUBJECT_CALL, 0},
    [METRIC_GROWN] = {"grown", "bytes", MERGE_SUM, "Grown", SUBJECT_CALL, 0},
    [METRIC_PARTIAL_PEAK] = {"partial-peak", "1", MERGE_SUM, "Partial peaks", SUBJECT_CALL, 0},
    [METRIC_OOM_ASKED] = {"oom-asked", "bytes", MERGE_SUM, "Asked for", SUBJECT_CALL, 0},
    [METRIC_OOM_POOL_FREE] = {"oom-pool-free", "bytes", MERGE_SUM, "Free in the pool", SUBJECT_CALL, 0},
    [METRIC_OOM_GPU_FREE] = {"oom-gpu-free", "bytes", MERGE_SUM, "Free on the GPU", SUBJECT_CALL, 0},
    [METRIC_OOM_ELSEWHERE] = {"oom-elsewhere", "bytes", MERGE_SUM, "Held elsewhere", SUBJECT_CALL, 0},
    [METRIC_OOM_FATAL] = {"oom-fatal", "1", MERGE_SUM, "Fatal errors", SUBJECT_CALL, 0},
    [METRIC_OOM_ERRORS] = {"oom-errors", "1", MERGE_SUM, "Out-of-memory errors", SUBJECT_CALL, 0},
    [METRIC_POOL_ALLOCATIONS] = {"pool-allocations", "1", MERGE_SUM, "Allocations from pools", SUBJECT_CALL,
                                 0},
    [METRIC_FLOPS] = {"product-gflop", "GFLOP", MERGE_SUM, "Operations of products", SUBJECT_WORK, 0},
    [METRIC_OPERAND_BYTES] = {"operand-gb", "GB", MERGE_SUM, "Operands", SUBJECT_WORK, 0},
    [METRIC_UNDERFILLED_TIME] = {"underfilled-time", "ns", MERGE_SUM, "With few blocks", SUBJECT_WORK, 0},
    [METRIC_LOCAL_MEMORY_TIME] = {"local-memory-time", "ns", MERGE_SUM, "With local memory", SUBJECT_WORK, 0},
    [METRIC_MEASURED_TIME] = {"measured-time", "ns", MERGE_SUM, "Measured", SUBJECT_WORK, 0},
    [METRIC_DRAM_BYTES] = {"measured-dram-gb", "GB", MERGE_SUM, "DRAM traffic", SUBJECT_WORK, 0},
    [METRIC_TENSOR_TIME] = {"measured-tensor-time", "ns", MERGE_SUM, "Tensor cores", SUBJECT_WORK, 0},
    [METRIC_COUNT_VARIANCE] = {"count-variance", "1", MERGE_SUM, "Variance of counts", SUBJECT_WORK, 0},
};

// The two times count from the start of their process's recording.
const struct measure series_infos[SERIES_KINDS] = {
    [SERIES_BUSY] = {"busy", "ns", .rule = MERGE_SUM},
    [SERIES_FIRST_START] = {"first-start", "ns", .rule = MERGE_MIN},
    [SERIES_LAST_END] = {"last-end", "ns", .rule = MERGE_MAX},
    [SERIES_STATES] = {"states", "ns", .rule = MERGE_SUM},
    [SERIES_PEAK_MEMORY] = {"peak-memory", "bytes", .rule = MERGE_MAX},
    [SERIES_PEAK_RESERVED] = {"peak-reserved", "bytes", .rule = MERGE_MAX},
    [SERIES_PAUSED] = {"paused", "ns", .rule = MERGE_SUM},
    [SERIES_RECORDING_COST] = {"recording-cost", "ns", .rule = MERGE_SUM},
    [SERIES_STANDING_COST] = {"standing-cost", "ns", .rule = MERGE_SUM},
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
    [LOSS_UNMERGED] =
        {"unmerged", false,
         "of a metric, series or loss counter that found no room or has an unknown form, and left out",
         "value", "values"},
};

bool metric_is_drawn(uint32_t metric) {
    return metric != METRIC_RANGE_TIME && (metric < METRIC_GROWTH || metric >= METRICS);
}

bool metric_is_level(uint32_t metric) {
    return metric == METRIC_LIVE || (metric >= METRIC_PEAK && metric < LEVELS_END);
}

bool metric_is_of_memory(uint32_t metric) {
    return metric == METRIC_ALLOC || metric_is_level(metric);
}

enum metric subject_time(enum subject subject) {
    static const enum metric metrics[SUBJECTS] = {METRIC_GPU_TIME, METRIC_HOST_TIME, METRIC_IDLE,
                                                  METRIC_RANGE_TIME};
    return metrics[subject];
}

const char *measure_unit(const struct measure *measure, char text[MAX_MEASURE_NAME + 16]) {
    (void)snprintf(text, MAX_MEASURE_NAME + 16, "%.*s/1%.*s", MAX_MEASURE_NAME, measure->unit,
                   measure->places, "000000000");
    return measure->places ? text : measure->unit;
}

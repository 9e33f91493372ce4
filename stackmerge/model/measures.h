// What a profile counts: metrics for each stack, series for each process or GPU, and loss counters.
//
// A profile has a table of each kind. It begins with those named here, so their ids are constants. Any other
// is added by name, as when a newer cuflame's file is read, and is merged and written like the rest.
#pragma once

#include "stackmerge/model/vocabulary.h"

#include <stdint.h>

enum measure_kind { MEASURE_METRIC, MEASURE_SERIES, MEASURE_LOSS, MEASURE_KINDS };
enum merge_rule { MERGE_SUM, MERGE_MIN, MERGE_MAX, MERGE_RULES };

enum { MAX_MEASURES = 72, MAX_MEASURE_NAME = 100, MAX_DECIMAL_PLACES = 9 }; // the first is for each kind

enum {
    GIGA_PLACES = 9,
    MIN_MEASURED_NS = 100000, // a shorter kernel has no figures from counters
};

struct measure {
    const char *name, *unit;
    enum merge_rule rule;
    // The rest is for metrics.
    const char *title;
    enum subject subject;
    int places; // its values are whole numbers: the figures times 10 to the power of this
};

enum metric {
    METRIC_GPU_TIME,
    METRIC_COUNT,
    METRIC_BYTES,
    METRIC_HOST_TIME,
    METRIC_IDLE,
    METRIC_ALLOC,
    METRIC_LIVE,       // the change within a bucket, so its sum up to some time is the level at that time
    METRIC_RANGE_TIME, // nested ranges each have all of theirs, so no flame graph shows it
    // Every sample has room for those above. The others take room only where they have a value.
    DENSE_METRICS,
    METRIC_FOLDED = DENSE_METRICS, // the counts of a folded file, whose unit nobody knows
    // Of collectives: their messages, and what those come to on each link, where that is known.
    METRIC_MESSAGE_BYTES,
    METRIC_BUS_BYTES,
    // More levels like METRIC_LIVE, for each process and GPU.
    METRIC_PEAK,     // what was held when it had used the most so far
    METRIC_RESERVED, // what it has from the driver, whether a pool uses that or not
    METRIC_OOM,      // what was held at its latest out-of-memory error
    // No flame graph shows the rest.
    METRIC_GROWTH,       // bytes a second, while a stack's holding keeps growing
    METRIC_GROWN,        // and the most that it has come to
    METRIC_PARTIAL_PEAK, // 1 if memory from before the recording is unknown
    // Of that error, at the stack that asked.
    METRIC_OOM_ASKED,
    METRIC_OOM_POOL_FREE,
    METRIC_OOM_GPU_FREE,  // these two are 0 if the driver did not say
    METRIC_OOM_ELSEWHERE, // what the GPU held beyond METRIC_RESERVED
    METRIC_OOM_FATAL,     // 1 unless the process went on, or ended well
    LEVELS_END,
    METRIC_OOM_ERRORS = LEVELS_END,
    METRIC_POOL_ALLOCATIONS, // they are no CUDA calls, and so have no durations to count
    // Of kernels. These make up their efficiency, and no flame graph. The amounts are in billions, with
    // GIGA_PLACES: they are exact until their sum needs the room, as a large job's soon does.
    METRIC_FLOPS,
    METRIC_OPERAND_BYTES,     // the least that a product must read and write
    METRIC_UNDERFILLED_TIME,  // with too few blocks to fill the GPU
    METRIC_LOCAL_MEMORY_TIME, // with registers spilled
    METRIC_MEASURED_TIME,     // by hardware counters. The next two are of that time alone
    METRIC_DRAM_BYTES,
    METRIC_TENSOR_TIME,
    // Under a budget, of the count of a sample's durations, if each launch had been drawn by itself.
    METRIC_COUNT_VARIANCE,
    METRICS,
    DEFAULT_METRIC = MAX_MEASURES // in a request
};

enum series_kind {
    SERIES_BUSY,
    SERIES_FIRST_START,
    SERIES_LAST_END,
    SERIES_STATES,
    SERIES_PEAK_MEMORY,
    SERIES_PEAK_RESERVED,
    // The rest are of a process, so their labels name no GPU.
    SERIES_PAUSED,
    // Under a budget, what the job has paid: for the launches that were recorded, and whatever is recorded.
    SERIES_RECORDING_COST,
    SERIES_STANDING_COST,
    SERIES_KINDS
};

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
    LOSS_UNMERGED,
    LOSSES
};

// The names of the one kernel that stands for the time in such a launch that has no record.
#define WORK_IN_CONDITIONAL "[unrecorded conditional nodes]"
#define WORK_FROM_DEVICE "[launched from the device]"

struct loss_info {
    const char *name;
    bool drops_record;      // the operation is in no sample; otherwise only a detail of it is lost
    const char *meaning;    // completes "N operations were ..."
    const char *one, *many; // in place of "operation" and "operations", unless NULL
};

extern const char *const merge_rule_names[MERGE_RULES];
extern const struct measure metric_infos[METRICS], series_infos[SERIES_KINDS];
extern const struct loss_info loss_infos[LOSSES];

// Whether a flame graph can be as wide as it.
bool metric_is_drawn(uint32_t metric);
// Whether its values are changes, which add up from the start to what holds at some time.
bool metric_is_level(uint32_t metric);
// Whether it counts device memory, which is exact under a budget too.
bool metric_is_of_memory(uint32_t metric);
// The metric that the subject's durations add up to.
enum metric subject_time(enum subject subject);
// The unit of the values, as files state it: "unknown", or with places "unknown/10", "unknown/100" and so on.
const char *measure_unit(const struct measure *measure, char text[MAX_MEASURE_NAME + 16]);

// Reads one GPU's counters through NVML. One that the device lacks gives no readings.
#pragma once

#include "collector/sources/nvml/nvml.h"
#include "exporters/trace/event.h"

#include <stddef.h>

enum { TRAFFIC_COUNTERS = COUNTER_NVLINK_RECEIVED + 1 };

// All zero, with the first two set, is a GPU that has not been read.
struct gpu_counters {
    void *handle;
    uint32_t device;
    struct traffic_total {
        uint64_t value;
        int64_t time_ns, monotonic_ns; // 0 until there is one
    } totals[TRAFFIC_COUNTERS];
};

// Traffic is quick to read. The rest takes milliseconds, and is read only if `slow_ones`. Returns how many
// readings there are.
size_t gpu_counters_read(struct gpu_counters *gpu, const struct nvml *nvml, bool slow_ones,
                         struct trace_reading readings[TRACE_COUNTERS]);
// From two totals, in units of `unit` bytes, to bytes a second. Negative if that cannot be known.
int64_t gpu_counters_rate(uint64_t before, uint64_t after, bool is_narrow, int64_t unit, int64_t ns);

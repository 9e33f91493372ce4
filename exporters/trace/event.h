// What a trace keeps: single events, and readings of a GPU's counters.
#pragma once

#include <stdint.h>

// Where and how an event ran. Most events share theirs with many others. What does not apply is 0.
struct trace_site {
    uint32_t stack;  // its leaf is the event's kind and name
    uint32_t labels; // a label set
    uint32_t thread; // the system's id, for a call or a range
    uint32_t device, stream;
    uint32_t grid[3], block[3];
    uint32_t registers;
    uint64_t shared_bytes, bytes;
};

enum trace_counter {
    COUNTER_PCIE_SENT,
    COUNTER_PCIE_RECEIVED,
    COUNTER_NVLINK_SENT,
    COUNTER_NVLINK_RECEIVED,
    COUNTER_SM_CLOCK,
    COUNTER_MEMORY_CLOCK,
    COUNTER_POWER,
    TRACE_COUNTERS
};

// A counter's value from this time on: in bytes a second, megahertz or milliwatts.
struct trace_reading {
    enum trace_counter counter;
    uint32_t device;
    int64_t time_ns, value;
};

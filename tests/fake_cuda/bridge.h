// What the stand-in's driver tells its CUPTI. See docs/testing.md for what the pair does, and its faults.
//
// Faults, by environment variable:
//   FAKE_CUDA_DROP_EVERY=N
//       Drops every Nth record
//   FAKE_CUDA_SPOIL_EVERY=N
//       Gives every Nth record impossible times
//   FAKE_CUDA_SILENT_EVERY=N
//       Makes no callback for every Nth launch
//   FAKE_CUDA_FATAL_AFTER=N
//       CUPTI shuts down after N operations
//   FAKE_CUDA_NO_RECORDS_AFTER=N
//       Records stop after N operations, without a word
//   FAKE_CUDA_LATE_BUFFER=1
//       Asks for a buffer just after a client's last flush, as a launch that is under way can make CUPTI do.
//       With 2 it asks the second client, once the first is recording again
//   FAKE_CUDA_LATE_WRITE=1
//       Writes once more to a buffer that a forced flush gave back, as such a launch does
//   FAKE_CUDA_QUEUE_MS=N
//       A launch blocks while its stream has over N ms of work queued
//   FAKE_CUDA_DAWDLE_MS=N
//       Forced flushes and registering for buffers take N ms
//   FAKE_CUDA_BUFFER_PER_THREAD=1
//       Each thread gets buffers of its own
//   FAKE_CUDA_SIGTERM_AT=N
//       SIGTERM comes within the Nth launch, while CUPTI holds its lock
//   FAKE_CUDA_DESCRIPTORS=1
//       Keeps two descriptors, and writes to one at each flush
//   FAKE_CUDA_FIRST_ID, FAKE_CUDA_ID_STEP
//       Where correlation ids start, and how fast they are used up
//   FAKE_CUDA_NO_MIGRATION=1
//       CUPTI refuses to report migrations of unified memory
//   FAKE_CUDA_NVML=fails, hangs
//       What the stand-in libnvidia-ml.so.1 does as it starts. Otherwise it reports steady traffic, with
//       NVLink on device 0 only
//   FAKE_CUDA_IS_BUSY=1
//       NVML says that the devices are fully used, and otherwise that they are idle
//   FAKE_CUDA_NVML=mig
//       The devices are MIG instances
//   FAKE_CUDA_VERSION, FAKE_CUPTI_VERSION
//       The driver's CUDA version, such as 12040; CUPTI's, such as 26
//   FAKE_CUDA_CAPABILITY
//       The devices' compute capability, such as 70
//   FAKE_CUDA_MULTIPROCESSORS
//       How many the devices say that they have, at 1 GHz and with memory of 1 TB/s. Otherwise they do not
//       say
//   FAKE_CUDA_COUNTERS=forbidden, busy
//       Why PM sampling is refused. Otherwise a kernel moves as many bytes a nanosecond as it has shared
//       memory, and keeps the tensor cores 90% active if its name has "tensorop"
//   FAKE_CUDA_OVERFLOW_EVERY=N
//       Every Nth burst, from the first on, overflows the hardware's buffer
//   FAKE_CUDA_FOREIGN_TRAFFIC=N
//       Another process moves N bytes a nanosecond
#pragma once

#include <cupti.h>
#include <stdbool.h>
#include <stdlib.h>
#include <time.h>

struct CUctx_st {
    uint32_t device;
};

// One kernel, copy, memset or migration. Without a kind it is a graph's node that makes no record.
struct work {
    CUpti_ActivityKind kind;
    const char *name;
    uint64_t duration_ns, bytes, address;
    uint32_t grid[3], block[3], shared_bytes;
    uint8_t copy_kind, source_kind, target_kind;
    uint32_t target_device;
    bool faults;        // it never ends, and every later launch or wait fails
    bool is_dependent;  // it starts with the kernel before it, and waits within itself
    uint64_t hidden_ns; // what it launches from the device runs so long after it
    // A child graph's node, or with `turns` a conditional one. A record with `turns` stands for that many.
    CUgraph inner;
    uint64_t turns, period_ns;
    int64_t grid_id;
    // Set when it is queued.
    uint32_t device, correlation_id, graph_id, stream;
    uint64_t start_ns, node;
};

struct api_call {
    CUpti_CallbackDomain domain;
    uint32_t callback_id;
    CUpti_CallbackData data;
    CUresult result;
};

struct observer {
    void (*on_call)(const struct api_call *call);
    void (*on_resource)(uint32_t callback_id, const CUpti_ResourceData *data);
    bool (*on_work)(const struct work *work); // returns whether it made a record
    bool (*records_kernels)(void);
    bool (*hooks_launches)(void);
    // A replay that was not recorded has written its times over those of the call with that id.
    void (*on_overwrite)(uint32_t correlation_id, uint64_t end_ns);
};

void fake_cuda_observe(const struct observer *observer);

enum { NODE_UPDATED = 22, NODE_SET_PARAMS = 23, CONDITIONAL_NODE = 13 };

// A graph's handle, and an executable one's, point to its id.
static inline uint32_t id_of_graph(const void *graph) {
    return *(const uint32_t *)graph;
}

void fake_cuda_await_work(void);
// The program's next launch or wait fails.
void fake_cuda_fault(void);

static inline uint64_t read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

// The GPUs' own clock.
static inline uint64_t now_ns(void) {
    return read_clock(CLOCK_MONOTONIC);
}

static inline uint32_t setting(const char *name, uint32_t fallback) {
    const char *text = getenv(name);
    return text ? (uint32_t)strtoul(text, NULL, 0) : fallback;
}

static inline uint32_t cupti_version(void) {
    return setting("FAKE_CUPTI_VERSION", 130001);
}

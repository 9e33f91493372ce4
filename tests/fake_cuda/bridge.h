// What the stand-in's driver tells its CUPTI. See docs/testing.md for what the pair does, and its faults.
#pragma once

#include <cupti_activity.h>
#include <cupti_driver_cbid.h>
#include <stdlib.h>
#include <time.h>

// One kernel, copy or memset.
struct work {
    CUpti_ActivityKind kind;
    const char *name;
    uint64_t duration_ns, bytes;
    uint8_t copy_kind, source_kind, target_kind;
    uint32_t target_device;
    // Set when it is queued.
    uint32_t device, correlation_id, graph_id;
    uint64_t start_ns;
};

struct observer {
    void (*on_call)(uint32_t callback_id, uint32_t correlation_id, CUpti_ApiCallbackSite site);
    void (*on_work)(const struct work *work);
};

void fake_cuda_observe(const struct observer *observer);

static inline uint64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline uint32_t setting(const char *name, uint32_t fallback) {
    const char *text = getenv(name);
    return text ? (uint32_t)strtoul(text, NULL, 0) : fallback;
}

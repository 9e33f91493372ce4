// A GPU's hardware counters, through CUPTI's PM sampling. They are the whole device's, and one client has
// them at a time. For one thread at a time.
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

// With longer samples, a kernel gets a share of its neighbours' work. Each takes 15 KB until it is evaluated.
enum { PM_SAMPLE_NS = 20000, PM_MAX_SAMPLES = 1000 };

struct counter_sample {
    int64_t start_ns, end_ns;
    double tensor_ns, dram_bytes;
};

struct pm_sampler;

// `cupti` is its dlopen handle. NULL without memory.
struct pm_sampler *pm_sampler_new(void *cupti);
void pm_sampler_free(struct pm_sampler *sampler);
// Takes that GPU's counters, and gives up any other's. The first time takes half a second, and 110 MB. An
// error says why they cannot be had and what to do; -EBUSY is one that may pass.
int pm_sampler_open(struct pm_sampler *sampler, uint32_t device, struct error *error);
// The rest close it if they fail.
int pm_sampler_start(struct pm_sampler *sampler, struct error *error);
int pm_sampler_stop(struct pm_sampler *sampler, struct error *error);
// Also closes it: while it is open, kernels run 1% slower, and after an overflow it would stay dead.
// Those between the two, in order. Returns how many, or a negative errno: -EOVERFLOW if some were lost.
int pm_sampler_read(struct pm_sampler *sampler, struct counter_sample samples[PM_MAX_SAMPLES],
                    struct error *error);

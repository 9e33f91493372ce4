// A thread that reads the GPUs' counters, since NVML's calls take too long for the collector thread.
#pragma once

#include "cupti/api.h"
#include "trace/event.h"

#include <stdbool.h>

enum { MAX_SAMPLED_GPUS = 64 };

struct sampler;

// `gpus` is by ordinal. Without NVML the thread ends at once. NULL if it cannot start.
struct sampler *sampler_start(const struct device_names *gpus, uint32_t count);
// Work is reported late, so every GPU is read until one is known to be in use. From then on only those are.
void sampler_note_use(struct sampler *sampler, uint32_t device);
// Hands over the readings so far, until it returns false.
bool sampler_take(struct sampler *sampler, struct trace_reading *reading);
// Waits for the thread, but not for long. Readings can still be taken.
void sampler_stop(struct sampler *sampler);
// After sampler_stop.
void sampler_free(struct sampler *sampler);

// A thread that reads the GPUs' counters, since NVML's calls take too long for the collector thread.
#pragma once

#include "collector/sources/cupti/client/api.h"
#include "exporters/trace/event.h"

#include <stdbool.h>

enum { MAX_POLLED_GPUS = 64 };

struct poller;

// `gpus` is by ordinal. Without NVML the thread ends at once. NULL if it cannot start.
struct poller *poller_start(const struct device_names *gpus, uint32_t count);
// Work is reported late, so every GPU is read until one is known to be in use. From then on only those are.
void poller_note_use(struct poller *poller, uint32_t device);
// Hands over the readings so far, until it returns false.
bool poller_take(struct poller *poller, struct trace_reading *reading);
// Waits for the thread, but not for long. Readings can still be taken.
void poller_stop(struct poller *poller);
// After poller_stop.
void poller_free(struct poller *poller);

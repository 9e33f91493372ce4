// A recording's trace: its events, and the GPUs' counters, in a file beside its profile. For the collector
// thread. Trouble costs one warning and the trace, never the profile.
#pragma once

#include "settings.h"
#include "trace/event.h"

struct tracer;

// Sites refer to `profile`, which must outlive it. NULL, which the other functions take too, if the settings
// ask for no trace or there is no memory.
struct tracer *tracer_new(const struct settings *settings, const struct profile *profile, int64_t start_ns);
void tracer_free(struct tracer *tracer);
// Once the process uses CUDA: names the GPUs, and begins to read their counters.
void tracer_meet_gpus(struct tracer *tracer);
// `kind` is that of the stack's leaf.
void tracer_add(struct tracer *tracer, enum frame_kind kind, struct time_span time, uint32_t correlation_id,
                const struct trace_site *site);
// For each round.
void tracer_take_readings(struct tracer *tracer);
// Before the last save.
void tracer_stop_readings(struct tracer *tracer);
// After each save of the whole profile, so that the two agree.
void tracer_save(struct tracer *tracer, const struct profile *whole);

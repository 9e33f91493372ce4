// A recording's trace: its events, and the GPUs' counters, in a file beside its profile. For the collector
// thread. Trouble costs one warning and the trace, never the profile.
#pragma once

#include "collector/launch/events.h"
#include "collector/settings/settings.h"
#include "collector/sources/operation.h"
#include "exporters/trace/event.h"

struct tracer;

// Events refer to `profile`, which must outlive it. NULL, which the other functions take too, if the settings
// ask for no trace or there is no memory.
struct tracer *tracer_new(const struct settings *settings, const struct profile *profile, int64_t start_ns);
// A process that never used the GPU leaves no profile, and so no trace either.
void tracer_remove_unsaved(struct tracer *tracer);
// Does that too.
void tracer_free(struct tracer *tracer);
// Once the process uses CUDA: names the GPUs.
void tracer_discover_gpus(struct tracer *tracer);
// The stack and the labels are ids in the profile.
void tracer_add_operation(struct tracer *tracer, struct time_span time, uint32_t stack, uint32_t labels,
                          const struct operation *operation);
// For a call or a range.
void tracer_add_event(struct tracer *tracer, struct time_span time, uint32_t stack, uint32_t labels,
                      const struct event *event);
// Of the GPUs' counters: from their discovery until the trace fails.
bool tracer_wants_readings(const struct tracer *tracer);
void tracer_add_reading(struct tracer *tracer, const struct trace_reading *reading);
// After each save of the whole profile, so that the two agree.
void tracer_save(struct tracer *tracer, const struct profile *whole);

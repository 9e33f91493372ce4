// Writes one process's trace as its events come, in bounded memory. It holds no descriptor between calls.
// At its limit, or after a failure, it stops, and from then on only counts the events. Not thread-safe.
#pragma once

#include "base/error.h"
#include "exporters/trace/event.h"
#include "stackmerge/model/profile.h"

struct trace_writer;

// Sites refer to `profile`, which must outlive it. The file appears with its first block. NULL without
// memory.
struct trace_writer *trace_writer_new(const char *path, int64_t limit, const struct profile *profile,
                                      const struct process *process);
void trace_writer_free(struct trace_writer *writer);
// Deletes the file, if there is one yet.
void trace_writer_remove(struct trace_writer *writer);
void trace_writer_add_gpu(struct trace_writer *writer, uint32_t device, struct gpu gpu);
// In any order. `correlation_id` ties a call to its operations; 0 ties nothing.
void trace_writer_add_event(struct trace_writer *writer, struct time_span time, uint32_t correlation_id,
                            const struct trace_site *site);
void trace_writer_add_reading(struct trace_writer *writer, const struct trace_reading *reading);
// Writes all that has come. `end_ns`, `complete` and `dropped` are the profile's. Returns 0, or once it has
// stopped, why.
int trace_writer_save(struct trace_writer *writer, int64_t end_ns, bool complete, int64_t dropped,
                      struct error *error);

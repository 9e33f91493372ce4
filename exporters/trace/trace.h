// The traces of any number of processes, in memory. Read each, then finish, then ask.
#pragma once

#include "base/error.h"
#include "exporters/trace/event.h"
#include "exporters/trace/format.h"
#include "stackmerge/model/profile.h"

#include <stdio.h>

// One process's file.
struct trace_source {
    struct process process;
    struct trace_state state;
    bool is_cut; // it ends before its header says
};

struct trace_place {
    struct trace_site site; // the key, with `source`
    uint64_t source;
    enum frame_kind kind; // an operation's, FRAME_CALL or FRAME_RANGE
};

struct trace_event {
    int64_t start_ns, end_ns; // Unix time
    uint32_t place, correlation_id;
    uint32_t launch; // for an operation, the call that launched it; else NO_ID
    bool is_chosen, is_slow;
};

struct trace_gpu {
    uint32_t source, device; // the key
    struct gpu gpu;
};

struct trace_level {
    struct trace_reading reading;
    uint32_t source;
};

struct trace_counter_info {
    const char *name, *unit;
    double per_unit; // a reading's value for one of that unit
};

extern const struct trace_counter_info trace_counter_infos[TRACE_COUNTERS];

struct trace {
    // The frames, stacks, labels and processes. It has a sample for each stack, so that patterns can choose.
    struct profile *profile;
    struct table places, gpus;
    struct trace_source *sources;
    struct trace_event *events; // by their start. Users know each by its position plus 1
    struct trace_level *levels;
    size_t source_count, event_count, level_count;
    struct time_span span; // users count time by this, as they do in the profile
};

// NULL without memory.
struct trace *trace_new(void);
void trace_free(struct trace *trace);
// Adds the file's trace, or each of several that follow one another, gzipped or not. After a failure, only
// free it.
int trace_read(struct trace *trace, FILE *in, struct error *error);
// Sorts the events, finds each operation's launch, and chooses everything. Returns 0 or -ENOMEM.
int trace_finish(struct trace *trace);
// Keeps what starts at or between the two times, and whose label set and stack are flagged, by their ids.
// Returns how many events that leaves.
size_t trace_choose(struct trace *trace, int64_t from_ns, int64_t to_ns, const bool *label_sets,
                    const bool *stacks);
// Marks the slowest of the chosen operations, and of the chosen calls: one in TRACE_SLOW_SHARE of each. If
// `top` is not 0 it marks that many, and keeps only those. Returns 0 or -ENOMEM.
int trace_mark_slowest(struct trace *trace, size_t top);

enum { TRACE_SLOW_SHARE = 100 };

static inline const struct trace_place *trace_place(const struct trace *trace,
                                                    const struct trace_event *event) {
    return table_row(&trace->places, event->place);
}

// The thread that it ran on or was launched from. 0 if that is not known.
uint32_t trace_thread(const struct trace *trace, const struct trace_event *event);
// NULL if the file does not name it.
const struct gpu *trace_gpu(const struct trace *trace, uint64_t source, uint32_t device);

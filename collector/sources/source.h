// Where records come from: CUPTI's kernels and copies, NVML's counters. Each round, the collector thread
// flushes every source, reads the launching threads' events, and then drains every source.
#pragma once

#include "base/error.h"
#include "collector/launch/events.h"
#include "collector/sources/operation.h"
#include "exporters/trace/event.h"

// Takes what a source has, to every recording that it belongs to.
struct source_sink {
    void (*operation)(const struct source_sink *sink, const struct operation *operation);
    void (*reading)(const struct trace_reading *reading);
    // Of the launch with that correlation id, or with 0 of no launch that is known.
    void (*loss)(enum loss loss, int64_t count, uint32_t correlation_id);
    // One that has not ended, in each round until it has. The work before it on its stream ended at
    // `free_ns`.
    void (*unfinished)(const struct operation *operation, int64_t free_ns);
};

enum flush {
    FLUSH_UNLESS_FLOODED, // the finished records, unless they come by themselves fast enough
    FLUSH_FINISHED,
    FLUSH_ALL, // the unfinished ones too, which never come again
};

struct source {
    // Each does nothing if it has been done. What a stopped source still holds can be drained.
    int (*start)(struct error *error);
    void (*stop)(void);

    // The rest may be NULL.
    // Passes on what was there at the last flush, so that a flood cannot put off saving.
    void (*drain)(const struct source_sink *sink);
    // Returns false if it has left finished records where they were.
    bool (*flush)(enum flush flush);
    // Sees each event first. Returns true for one that it added itself, and that nothing else is to see.
    bool (*take_event)(const struct event *event);
    // No operation that is still to come starts before this Unix time. INT64_MAX if it holds none back.
    int64_t (*watermark)(void);
    // Why it has given up, in a clause, or NULL. The recordings end there.
    const char *(*failure)(void);
};

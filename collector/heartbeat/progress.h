// How a recording's work goes on: when it last did, at what pace, and what has not ended. For the collector
// thread, which hands a copy of `seen` to the beacon after each round.
#pragma once

#include "collector/launch/correlation.h"
#include "collector/sources/operation.h"
#include "stackmerge/model/heartbeat.h"

enum { UNFINISHED_NAME_SIZE = 2048 };

// The first on its stream.
struct unfinished {
    uint32_t context, stream;
    uint32_t stack; // in the catalog
    enum frame_kind kind;
    int64_t queued_ns, start_ns; // Unix time
    int64_t behind;
    bool follows_steps;
    const char *gpu;                 // its UUID, which lasts as long as the recording; or ""
    char name[UNFINISHED_NAME_SIZE]; // mangled
};

// Its times are Unix times, and the rest is as in struct heartbeat.
struct progress_seen {
    enum heartbeat_mode mode;
    int64_t time_ns, last_ns;
    int64_t step_ns, usual_pause_ns, used_bytes;
    int64_t busy_ns, busy_until_ns;
    size_t unfinished_count;
    struct unfinished unfinished[MAX_HEARTBEAT_LAUNCHES];
};

struct progress {
    struct progress_seen seen;
    struct table sites;
    uint32_t last_id;
    int64_t longest_pause_ns, next_pace_ns;
};

void progress_init(struct progress *progress, int64_t start_ns);
void progress_free(struct progress *progress);
// An operation or an MPI call has ended. `stack` is its launch's if it may be a part of a step, and else 0.
void progress_note(struct progress *progress, int64_t end_ns, uint32_t stack, uint32_t correlation_id);
// As a sink's.
void progress_note_unfinished(struct progress *progress, const struct operation *operation,
                              const struct launch *launch, const char *gpu, int64_t free_ns);
// Before and after a round's records.
void progress_begin_round(struct progress *progress);
void progress_end_round(struct progress *progress, int64_t now_ns);

// Perfetto's packets, as perfetto_trace.proto defines them. It knows nothing of a cuflame trace.
#pragma once

#include "base/protobuf.h"
#include "base/string_table.h"

#include <stdio.h>

// Fields of a TrackEvent, and its types.
enum {
    EVENT_CATEGORY = 3,
    EVENT_NAME = 10,
    EVENT_COUNTER_VALUE = 44,
    EVENT_FLOW = 47,
    EVENT_FLOW_END = 48,
};
enum event_type { SLICE_BEGIN = 1, SLICE_END, INSTANT, COUNTER };

// Each is a field of InternedData.
enum interned { INTERNED_CATEGORY = 1, INTERNED_NAME = 2, INTERNED_KEY = 3, INTERNED_VALUE = 29 };

struct track {
    uint64_t uuid, parent; // a parent of 0 is none
    const char *name;
    const char *description, *unit; // may be NULL. A unit makes it a counter
    uint32_t pid, tid;              // a pid makes it a process, and a tid as well a thread
};

struct packets {
    FILE *out;
    struct message event; // the caller adds to this, and packets_write_event empties it
    struct message packet, interned, outer, inner;
    struct string_table texts;
    struct table sent;
    bool failed;
};

void packets_init(struct packets *packets, FILE *out);
// Frees it. Returns 0 or -ENOMEM; errors of `out` are left in its flag.
int packets_finish(struct packets *packets);
void packets_write_track(struct packets *packets, const struct track *track);
void packets_write_event(struct packets *packets, enum event_type type, uint64_t track, int64_t time_ns);
// The number that stands for the text, from the next event on.
int64_t packets_intern(struct packets *packets, enum interned kind, const char *text);
// These add a debug annotation to a TrackEvent.
void packets_annotate_text(struct packets *packets, struct message *event, const char *key,
                           const char *value);
void packets_annotate_number(struct packets *packets, struct message *event, const char *key, int64_t value);

// Which of Perfetto's tracks each part of a trace goes on. A track is described when it is first asked for.
#pragma once

#include "exporters/trace/perfetto/lanes.h"
#include "exporters/trace/perfetto/packets.h"

struct tracks {
    const struct trace *trace;
    struct packets *packets;
    struct lanes lanes;
    struct table known, numbers, owners;
};

// Returns 0 or -ENOMEM; call tracks_free after either. Later failures are left in `packets`.
int tracks_init(struct tracks *tracks, const struct trace *trace, struct packets *packets);
void tracks_free(struct tracks *tracks);
// These return a track's uuid. Give events in their order.
uint64_t tracks_of_event(struct tracks *tracks, uint32_t event);
// 0 for a GPU that has had none of the events.
uint64_t tracks_of_level(struct tracks *tracks, const struct trace_level *level);
uint64_t tracks_of_gaps(struct tracks *tracks, uint32_t source);

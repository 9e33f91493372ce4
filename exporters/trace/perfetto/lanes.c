#include "exporters/trace/perfetto/lanes.h"

#include <errno.h>
#include <stdlib.h>

// Past the near lanes only one is tried, in turn, so that a heap of open ranges does not take forever.
enum { NEAR_LANES = 32, MAX_DEPTH = 200 };

int lanes_init(struct lanes *lanes, const struct trace *trace) {
    *lanes = (struct lanes){trace, .enclosing = calloc(trace->event_count + 1, sizeof *lanes->enclosing)};
    table_init(&lanes->table, offsetof(struct lane, innermost), sizeof(struct lane), NO_ID);
    return lanes->enclosing ? 0 : -ENOMEM;
}

void lanes_free(struct lanes *lanes) {
    table_clear(&lanes->table);
    free(lanes->enclosing);
}

// A kernel drawn within another would seem to be a part of it, so on a stream nothing nests.
static bool enter(struct lanes *lanes, struct lane *lane, uint32_t id) {
    const struct trace_event *events = lanes->trace->events;
    for (; lane->depth && events[lane->innermost].end_ns <= events[id].start_ns; lane->depth--)
        lane->innermost = lanes->enclosing[lane->innermost];
    if (lane->depth && (lane->thread == NO_ID || lane->depth == MAX_DEPTH ||
                        events[lane->innermost].end_ns < events[id].end_ns))
        return false;
    lanes->enclosing[id] = lane->innermost;
    lane->innermost = id;
    lane->depth++;
    return true;
}

uint32_t lanes_place(struct lanes *lanes, uint32_t event) {
    const struct trace_place *place = trace_place(lanes->trace, &lanes->trace->events[event]);
    uint32_t source = (uint32_t)place->source;
    struct lane key = frame_kind_is_operation(place->kind)
                          ? (struct lane){source, NO_ID, place->site.device, .stream = place->site.stream}
                          : (struct lane){source, place->site.thread, NO_ID, .stream = NO_ID};
    uint32_t first = table_intern(&lanes->table, &key);
    for (uint32_t row = first, tried = 1; row != NO_ID; row = table_intern(&lanes->table, &key), tried++) {
        struct lane *zero = table_row(&lanes->table, first);
        zero->count += key.number == zero->count;
        if (enter(lanes, table_row(&lanes->table, row), event))
            return row;
        if (tried < NEAR_LANES)
            key.number = tried;
        else if (tried == NEAR_LANES && zero->count > NEAR_LANES)
            key.number = NEAR_LANES + zero->next++ % (zero->count - NEAR_LANES);
        else
            key.number = zero->count;
    }
    return NO_ID;
}

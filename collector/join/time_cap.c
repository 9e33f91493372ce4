#include "collector/join/time_cap.h"

#include <sys/param.h>

enum { MAX_LANES = 4096 }; // past this all start afresh

struct lane {
    uint64_t key;
    int64_t used_ns;
    struct time_span latest;
};

int64_t time_cap_weight(struct time_cap *cap, uint64_t lane, struct time_span span, int64_t weight) {
    if (!cap->lanes.row_size)
        table_init(&cap->lanes, sizeof lane, sizeof(struct lane), NO_ID);
    if (cap->lanes.count == MAX_LANES)
        table_clear(&cap->lanes);
    uint32_t id = weight ? table_intern(&cap->lanes, &lane) : NO_ID;
    if (id == NO_ID)
        return weight;
    struct lane *known = table_row(&cap->lanes, id);
    // The branches of a graph run side by side.
    int64_t shared_ns = MIN(span.end_ns, known->latest.end_ns) - MAX(span.start_ns, known->latest.start_ns);
    int64_t ns = span.end_ns - span.start_ns - MAX(shared_ns, 0);
    if (span.end_ns > known->latest.end_ns)
        known->latest =
            (struct time_span){shared_ns > 0 ? known->latest.start_ns : span.start_ns, span.end_ns};
    if (ns > 0) {
        weight = MAX(MIN(weight, (known->latest.end_ns - cap->start_ns - known->used_ns) / ns), 1);
        known->used_ns += ns * weight;
    }
    return weight;
}

void time_cap_free(struct time_cap *cap) {
    table_clear(&cap->lanes);
}

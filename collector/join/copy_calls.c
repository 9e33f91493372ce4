#include "collector/join/copy_calls.h"

#include "base/clock.h"

#define TURN_NS (10 * SECOND)

enum { MAX_IN_A_TURN = 1 << 15 };

struct copy {
    uint32_t correlation_id; // the key
    bool has_call, has_record, is_pageable;
    struct event call;
};

void copy_calls_init(struct copy_calls *calls, void (*count)(void *, const struct event *, bool),
                     void *listener) {
    *calls = (struct copy_calls){count, listener, .turned_ns = clock_ns(CLOCK_MONOTONIC)};
    table_init(&calls->recent, sizeof(uint32_t), sizeof(struct copy), NO_ID);
    calls->older = calls->recent;
}

void copy_calls_free(struct copy_calls *calls) {
    table_clear(&calls->recent);
    table_clear(&calls->older);
}

static void turn(struct copy_calls *calls) {
    for (uint32_t row = 0; row < calls->older.count; row++) {
        const struct copy *copy = table_row(&calls->older, row);
        if (copy->has_call && !copy->has_record)
            calls->count(calls->listener, &copy->call, false);
    }
    struct table emptied = calls->older;
    table_truncate(&emptied, 0);
    calls->older = calls->recent;
    calls->recent = emptied;
    calls->turned_ns = clock_ns(CLOCK_MONOTONIC);
}

// NULL without memory.
static struct copy *copy_of(struct copy_calls *calls, uint32_t correlation_id) {
    if (calls->recent.count == MAX_IN_A_TURN)
        turn(calls);
    uint32_t row = table_find(&calls->older, &correlation_id);
    if (row != NO_ID)
        return table_row(&calls->older, row);
    row = table_intern(&calls->recent, &correlation_id);
    return row == NO_ID ? NULL : table_row(&calls->recent, row);
}

void copy_calls_add_call(struct copy_calls *calls, const struct event *call) {
    struct copy *copy = copy_of(calls, call->correlation_id);
    if (copy && !copy->has_record && !copy->has_call) {
        copy->has_call = true;
        copy->call = *call;
    } else {
        calls->count(calls->listener, call, copy && copy->is_pageable);
    }
}

void copy_calls_add_record(struct copy_calls *calls, uint32_t correlation_id, bool is_pageable) {
    struct copy *copy = copy_of(calls, correlation_id);
    if (!copy || copy->has_record)
        return;
    copy->has_record = true;
    copy->is_pageable = is_pageable;
    if (copy->has_call)
        calls->count(calls->listener, &copy->call, is_pageable);
}

void copy_calls_give_up(struct copy_calls *calls, bool all) {
    if (all || clock_ns(CLOCK_MONOTONIC) - calls->turned_ns >= TURN_NS)
        turn(calls);
    if (all)
        turn(calls);
}

// A copy's call counts as pageable or not, which only the copy's record tells. So the call waits here for
// that. For the collector thread.
#pragma once

#include "base/table.h"
#include "collector/launch/events.h"

struct copy_calls {
    void (*count)(void *listener, const struct event *call, bool is_pageable);
    void *listener;
    struct table recent, older;
    int64_t turned_ns; // monotonic
};

void copy_calls_init(struct copy_calls *calls, void (*count)(void *, const struct event *, bool),
                     void *listener);
void copy_calls_free(struct copy_calls *calls);
// These two may come in either order.
void copy_calls_add_call(struct copy_calls *calls, const struct event *call);
void copy_calls_add_record(struct copy_calls *calls, uint32_t correlation_id, bool is_pageable);
// Counts those that have waited for long, or all, as not pageable: a call that fails or is captured has no
// record.
void copy_calls_give_up(struct copy_calls *calls, bool all);

// Being CUPTI's one client: which calls it reports, and which records it makes.
#pragma once

#include "collector/sources/cupti/calls.h"

// These run on the thread that makes the call.
struct call_listener {
    void (*enter)(const struct call *call);
    // The rest may be NULL.
    void (*leave)(const struct call *call);
    void (*graph_event)(uint32_t id, const void *data); // for graph_events_take
    void (*context_end)(const void *context);
};

// After a failure CUPTI is as it was.
int subscription_open(const struct call_listener *listener, struct error *error);
// Whether it is open, and CUPTI is alive.
bool subscription_is_usable(void);
// These two do nothing unless it is usable.
// Asks for the finished records. With `everything`, unfinished ones come too, without an end and never again.
void subscription_flush(bool everything);
// How many records CUPTI has dropped since the last call.
int64_t subscription_take_dropped(void);
// Whether CUPTI has shut itself down, or may not be asked any more. The other functions then do nothing.
bool subscription_has_died(void);
// Why, in a clause, or NULL.
const char *subscription_cause_of_death(void);
void subscription_close(void);
// Changes the listener, or with NULL drops it, without a call to CUPTI. For exit, and for a forked child.
void subscription_redirect(const struct call_listener *listener);

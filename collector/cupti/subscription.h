// Being CUPTI's one client: which calls it reports, and which records it makes.
#pragma once

#include "error.h"

#include <stdbool.h>
#include <stdint.h>

// Runs on the launching thread, as a driver call that queues work begins. `call` lasts for ever.
typedef void launch_listener(uint32_t correlation_id, const char *call);

// After a failure CUPTI is as it was.
int subscription_open(launch_listener *listener, struct error *error);
// Asks for the finished records. With `everything`, unfinished ones come too, without an end and never again.
void subscription_flush(bool everything);
// How many records CUPTI has dropped since the last call.
int64_t subscription_take_dropped(void);
// Whether CUPTI has met a fatal error and shut itself down. The other functions then do nothing.
bool subscription_has_died(void);
void subscription_close(void);
// Changes the listener, or with NULL drops it, without a call to CUPTI. For exit, and for a forked child.
void subscription_redirect(launch_listener *listener);

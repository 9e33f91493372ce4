// Being CUPTI's one client: which calls it reports, and which records it makes.
#pragma once

#include "base/error.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

// After a failure CUPTI is as it was.
int subscription_open(struct error *error);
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
// In place of closing. From then on a launch by that thread, which is exiting, only gets a warning.
void subscription_end_for_exit(pthread_t thread);
// Without a call to CUPTI.
void subscription_ignore_calls(void);

// Gives CUPTI to another tool in the process as that starts, and takes it back when it has finished. Its
// calls of CUPTI come here first.
#pragma once

#include "base/error.h"

#include <stdbool.h>

// What the hand-over asks of the collector, on the other tool's threads.
struct hand_over_host {
    // Takes the control lock, unless that takes too long. With `awaits_work` it first waits, briefly, until
    // the work that was launched has been counted.
    bool (*lock)(bool awaits_work);
    void (*unlock)(void);
    // Has the task run with the lock: now, or as soon as its holder lets go.
    void (*defer)(void (*task)(void));
    // These need the lock.
    bool (*is_open)(void), (*has_cupti)(void);
    void (*lend)(void);
    int (*take_back)(struct error *error);
};

// Needs the control lock, and CUPTI. Does nothing if it has been done before. `host` lasts for ever.
void hand_over_watch(const struct hand_over_host *host);

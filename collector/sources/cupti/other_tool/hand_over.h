// Gives CUPTI to another tool in the process as that starts, and takes it back when it has finished. Its
// calls of CUPTI come here first.
//
// A call that starts something makes cuflame wait for its records and unsubscribe. Once the tool has
// switched its records off and fetched them, cuflame subscribes again. A tool's cuptiFinalize only undoes
// its own settings, since a graph that was recorded can fail once CUPTI is gone. A launch on another thread
// can leave one tool's buffer in CUPTI, which would swallow the other's records, so each change begins by
// fetching it. CUPTI also gives a buffer back in a forced flush and then writes a launch's record to it; a
// sleep of 2 ms first lets a preempted launch end.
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

// Which kinds of record CUPTI makes. Without a budget all are on for good. Under one, the launching threads
// switch them, from CUPTI's callbacks: a switch from another thread has been seen to crash it.
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

enum kinds { KINDS_OF_KERNELS = 1, KINDS_ALL = 15 };

// These are for one thread at a time. CUPTI is ours from opening to closing, and all kinds begin on.
int kinds_open(struct error *error);
void kinds_close(void);
// Nothing is switched from now until the next opening: any call would start a CUPTI that has shut down anew.
// For any thread.
void kinds_abandon(void);

// These are for callbacks.
void kinds_switch_on(enum kinds kinds);
// The kinds are on from a hold until its release. Never 0.
uint32_t kinds_hold(enum kinds kinds);
void kinds_release(uint32_t hold);
// Has them on for the rest of the process, whenever CUPTI is ours. A budget would switch them between the
// replays of a graph with conditional nodes, which can kill it on a shared GPU.
void kinds_keep_on(void);
// Switches all off, if there is a budget and none is held.
void kinds_switch_off_unless_held(void);
// No kernel is recorded between these two, on any thread.
void kinds_suspend_kernels(void);
void kinds_resume_kernels(void);
// Odd while they are suspended, and it changes whenever that does.
uint32_t kinds_suspension(void);
// It changes with each opening, and is never 0.
uint32_t kinds_opening(void);
// Odd while CUPTI may make records, and it changes whenever that does.
uint32_t kinds_phase(void);

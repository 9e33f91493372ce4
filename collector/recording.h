// One recording's profile, and the rounds of work that keep it and its files up to date.
// After recording_new, only the collector thread may touch it.
#pragma once

#include "settings.h"

struct recording;

// `settings` must outlive it. NULL without memory.
struct recording *recording_new(const struct settings *settings);
void recording_free(struct recording *recording);
// Saves the empty profile, so that a process which then dies is known to have used the GPU.
void recording_announce(struct recording *recording);
// Fetches the finished records, counts them, and saves if that is due.
void recording_update(struct recording *recording);
// Counts what CUPTI has handed over, and makes the last save, unless the process never used the GPU.
void recording_finish(struct recording *recording);

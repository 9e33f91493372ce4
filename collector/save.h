// Writes a process's two files into the run's folder, on a thread of its own: a sync can take seconds while
// the program writes a checkpoint, and records must be read meanwhile. For one thread at a time.
#pragma once

#include "settings.h"

struct saver;

// `settings` must outlive it. NULL after a failure.
struct saver *saver_new(const struct settings *settings, struct error *error);
// It may be NULL.
void saver_free(struct saver *saver);
bool saver_is_busy(struct saver *saver);
// Coarsens the profile's history, and begins to write it.
void saver_begin(struct saver *saver, struct profile *profile);
// Waits for the save that was begun last. Returns its result once, and after that 0.
int saver_wait(struct saver *saver, struct error *error);

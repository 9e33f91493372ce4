// Writes a process's two files into the run's folder, each on a thread of its own: a sync can take seconds
// while the program writes a checkpoint, and so can the folded text of a large profile. Records must be read,
// and the profile saved, meanwhile. For one thread at a time.
#pragma once

#include "collector/settings/settings.h"

struct saver;

// `settings` must outlive it. NULL after a failure.
struct saver *saver_new(const struct settings *settings, struct error *error);
// It may be NULL.
void saver_free(struct saver *saver);
// Whether the JSON profile is being written.
bool saver_is_busy(struct saver *saver);
// Coarsens the profile's history, and begins to write it. Folded text that was slow to make is left out for a
// while, unless `is_urgent`. Returns whether both files were begun.
bool saver_begin(struct saver *saver, struct profile *profile, bool is_urgent);
void saver_wait(struct saver *saver);
// The failure of a write that has ended, once; otherwise 0.
int saver_take_result(struct saver *saver, struct error *error);

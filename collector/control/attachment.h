// The recording that `cuflame attach` asks a dormant process for. CUPTI starts only once the kernels that are
// running have ended, which in a hang is never. So it starts on a thread of its own, and the process can
// still say where it is. These are for one thread.
#pragma once

#include "base/error.h"

#include <stdint.h>

// `budget` may be "". Returns 0 also if the start is taking long.
int attachment_begin(const char *run, const char *folder, const char *budget, struct error *error);
// Makes the last save. One that has yet to start ends as soon as it has.
void attachment_end(void);
// When the open one was asked for, in Unix time; or 0.
int64_t attachment_since_ns(void);

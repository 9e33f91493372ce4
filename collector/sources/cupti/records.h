// Reads the records in a buffer, each of them once, and passes their operations on.
//
// CUPTI keeps a buffer until all the work in it has ended, which is never while the GPU's queue stays full.
// But each flush completes the finished records where they lie, so they can be read early. NVIDIA does not
// promise that: they are checked when the buffer comes back, and after a mismatch none is read early any
// more. For the collector thread.
#pragma once

#include "collector/sources/cupti/client/buffers.h"
#include "collector/sources/source.h"

// For a buffer that has come back. Leaves out what was read early.
void records_read(struct buffer *buffer, const struct source_sink *sink);
// For the buffers that were lent before `lent_ns` and are still out: reads what had ended by `flushed_ns`,
// the time of the last flush.
void records_read_early(int64_t lent_ns, int64_t flushed_ns, const struct source_sink *sink);

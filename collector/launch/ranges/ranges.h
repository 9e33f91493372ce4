// NVTX's ranges, on the program's threads. They are followed even while nothing records, since the outermost
// often open before CUDA starts. `domain` is NULL, or from range_names_keep.
#pragma once

#include <stdint.h>

void ranges_push(const char *domain, const char *name);
void ranges_pop(const char *domain);
// The range holds the calls of the thread that starts it, until any thread ends it. The id is never 0.
uint64_t ranges_start(const char *domain, const char *name);
void ranges_end(uint64_t id);
// How many could not be timed since the last call, for want of room.
int64_t ranges_take_dropped(void);

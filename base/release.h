// malloc keeps most of what is freed for later, and in a profiled job that counts as the job's memory.
#pragma once

#include <stddef.h>

enum { RELEASED_BYTES = 1 << 19 };

// As free, but a block of that size or more gives its pages back to the system.
void release(void *block);

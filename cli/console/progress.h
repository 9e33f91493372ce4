// One line on stderr that says how far a long job is. It shows only on a terminal, and only once the job is
// slow.
#pragma once

#include <stddef.h>

// Such as "reading profile 12 of 1,000".
void progress_show(const char *doing, size_t number, size_t total);
// Call this before printing anything else.
void progress_clear(void);

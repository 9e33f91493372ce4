// Reading what a user typed: one of a few words, a length of time, or a size.
#pragma once

#include "error.h"

#include <stddef.h>
#include <stdint.h>

// The position of `value` among `choices`, in any letter case, or -EINVAL. `what` names it in the message.
int choice_of_word(const char *what, const char *value, const char *const *choices, size_t count,
                   struct error *error);
// Reads such as "500ms", "2s", "1.5" (seconds), "1m", "2h" or "7d", whatever the locale. Returns nanoseconds,
// or -1.
int64_t choice_of_duration(const char *text);
// Reads such as "4096", "500MB", "64MiB" or "1G", which is 1GiB. Returns bytes, or -1.
int64_t choice_of_size(const char *text);

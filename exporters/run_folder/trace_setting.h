// Whether to trace, and how large a process's file may grow.
#pragma once

#include "base/error.h"

#include <stdint.h>

#define ENV_TRACE "CUFLAME_TRACE"
#define ENV_TRACE_LIMIT "CUFLAME_TRACE_LIMIT"
#define DEFAULT_TRACE_LIMIT "64MiB"

// From the two variables: the limit in bytes, 0 for no trace, or -EINVAL.
int64_t trace_limit_read(struct error *error);

// From what the user named to one trace.
#pragma once

#include "exporters/trace/trace.h"

#define TRACE_INPUTS_HELP                                                                                    \
    "An INPUT is a run's folder, a trace, a profile with its trace beside it, or -\nfor stdin. Several are " \
    "merged.\n"

// Merges them all, and finishes the trace. Returns NULL after printing why it could not.
struct trace *trace_inputs_load(char *const *paths, size_t count);

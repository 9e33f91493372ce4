// A trace's chosen events for Perfetto. docs/trace.md says what it shows.
#pragma once

#include "exporters/trace/trace.h"
#include "stackmerge/view/view.h"

// `frames` are those of each event's stack. Returns 0 or -ENOMEM; errors of `out` are left in its flag.
int perfetto_write(FILE *out, const struct trace *trace, enum view_kind frames);

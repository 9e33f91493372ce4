// A trace's chosen events, in order, for a person and for a program. Both return 0 or -ENOMEM.
#pragma once

#include "exporters/report/text_table.h"
#include "exporters/trace/trace.h"

// A terminal of this width gets every column, and whole names.
#define ENDLESS_WIDTH SIZE_MAX

int trace_print(const struct terminal *terminal, const struct trace *trace);
int trace_write_json(FILE *out, const struct trace *trace);

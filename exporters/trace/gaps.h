// What a trace lacks, in sentences for a person.
#pragma once

#include "exporters/report/text_table.h"
#include "exporters/trace/trace.h"

enum { MAX_GAPS_OF_SOURCE = 3 };

struct trace_gaps {
    size_t count;
    struct trace_gap {
        char text[512];
        int64_t time_ns; // where it begins
    } all[MAX_GAPS_OF_SOURCE];
};

struct trace_gaps trace_gaps_of(const struct trace *trace, const struct trace_source *source);
// Prints nothing if there are none.
void trace_gaps_print(const struct terminal *terminal, const struct trace *trace);

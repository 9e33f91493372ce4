// The texts in which XLA says where an instruction came from.
//
// A title is such as "Thunk:#name=jit(step)/jvp(Model)/Dense_0/dot_general,hlo_op=fusion.1#". Locations are a
// tree of tracebacks, a frame on each line: "-- /job.py:12:4[Model.__call__] rest/of/the/name". The start of
// the name and of the tracebacks, as far as a whole module shares it, is in that module's range.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { MAX_XLA_TEXT = 1 << 16 };

struct xla_source {
    const char *module_title, *common_locations, *title, *locations;
    const char *own_name; // the instruction's, in full. None of these is NULL
};

// The value of `key`, such as "name=", in a title, or "".
void xla_title_value(const char *title, const char *key, char *value, size_t size);
// The insertion for those, or 0. On the slow path.
uint32_t xla_origin(const struct xla_source *source);

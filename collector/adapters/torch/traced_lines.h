// Inductor's cache goes by the graph alone, so its tracebacks may be those of a file that has since been
// edited, or of another program. Dynamo traces anew in each run, and leaves the files that it met in Python's
// linecache.
#pragma once

#include "collector/stacks/python/objects.h"

// The number that the line with this text has now, or 0 if it has none, or several. `torch` is that module.
// One thread at a time.
uint32_t traced_line_find(struct python_reader *reader, const char *torch, const char *file, uint32_t number,
                          const char *text);

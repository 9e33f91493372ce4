// From a line of the Python that Inductor generates for torch.compile to the lines and modules that it came
// from.
//
// Inductor keeps a traceback for each stretch of lines, in PyCodeCache.linemaps and in its cache on disk.
// inductor_patch.py has it put in what those lack.
#pragma once

#include "collector/stacks/python/frames.h"
#include "collector/stacks/python/objects.h"

// By the path alone, and quickly.
bool inductor_wrote(struct python_text file);
// A stack in the catalog that begins with MARKER_COMPILED, or ROOT_STACK if nothing is known. `globals` are
// the frame's. `module` is the name of the one that is running, as in module_names.h; ROOT_STACK if none is;
// or NO_ID to name none. One thread at a time, on the slow path.
uint32_t inductor_source(struct python_reader *reader, const char *globals, const struct frame *frame,
                         uint32_t module);
// Runs inductor_patch.py, once, as soon as Inductor is imported. It needs the GIL. Returns `result`; but
// after a KeyboardInterrupt it releases that, and returns NULL.
void *inductor_patch(void *result);

// CPython's frames, read without the GIL: they cannot change while the thread is in C.
//
// Each entry into the interpreter leaves a marker on the C stack, whose address places its Python frames
// between the native ones.
#pragma once

#include "collector/stacks/python/layout.h"
#include "collector/stacks/runtime.h"

extern const struct runtime python_runtime;

// NULL until it is found.
const struct python_layout *python_found_layout(void);

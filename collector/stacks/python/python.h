// CPython's frames, read without the GIL: they cannot change while the thread is in C.
#pragma once

#include "collector/stacks/runtime.h"

extern const struct runtime python_runtime;

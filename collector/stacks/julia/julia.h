// Julia's frames. It compiles to machine code with frame pointers, so the native walk finds them. Julia
// itself names what it has compiled just in time; its images have debug information, like any library. Only
// top-level statements are interpreted: the one that runs is a frame at its first line.
#pragma once

#include "collector/stacks/runtime.h"

extern const struct runtime julia_runtime;

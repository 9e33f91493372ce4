// A layout for a CPython that has no row, from what the interpreter publishes: _Py_DebugOffsets, and its
// types' members and sizes. That suffices for frames. It does not for labels or objects, whose fields stay 0.
//
// _Py_DebugOffsets has a section for each struct, but gains fields in every version. So each section is found
// by its first words, which must fit in exactly one place.
#pragma once

#include "collector/stacks/python/layout.h"

// False if anything is missing, or does not fit.
bool python_layout_from_debug_offsets(struct python_layout *layout);

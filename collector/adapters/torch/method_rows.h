// CPython calls a function that is written in C through its row in a table, so changing one word there puts a
// function of ours around it. That needs no GIL, and leaves nothing for Python to see.
#pragma once

#include "collector/host/loaded_objects.h"

// CPython's METH_VARARGS | METH_KEYWORDS.
enum { METHOD_TAKES_TUPLE_AND_DICT = 0x3 };

// Returns whether the object has such a row. `*original` is set before `replacement` can be called.
bool method_rows_replace(const struct object *object, const char *name, int flags, void *replacement,
                         void *_Atomic *original);

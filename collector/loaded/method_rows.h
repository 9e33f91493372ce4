// CPython calls a function that is written in C through its row in a table, so changing one word there puts a
// function of ours around it. That needs no GIL, and leaves nothing for Python to see.
#pragma once

#include "objects.h"

// CPython's METH_* flags for two ways of passing arguments.
enum { METHOD_TAKES_TUPLE_AND_DICT = 0x3, METHOD_TAKES_VECTOR_AND_NAMES = 0x82 };

// Returns whether the object has such a row. `*original` is set before `replacement` can be called.
bool method_rows_replace(const struct object *object, const char *name, int flags, void *replacement,
                         void *_Atomic *original);

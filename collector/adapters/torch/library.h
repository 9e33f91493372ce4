// PyTorch's binding to Python, as a loaded object.
#pragma once

#include "collector/host/loaded_objects.h"

#define TORCH_LIBRARY "libtorch_python.so"

// CPython's METH_VARARGS | METH_KEYWORDS, and METH_STATIC.
enum { METHOD_TAKES_TUPLE_AND_DICT = 0x3, METHOD_IS_STATIC = 0x20 };

typedef void *torch_method(void *self, void *arguments, void *keywords);

// Whether `import torch` has come so far that its functions can be called.
bool torch_is_imported(void);
// CPython calls a function that is written in C through its row in a table, so changing one word there puts a
// function of ours around it. That needs no GIL, and leaves nothing for Python to see.
// Returns whether that is done, now or before. `*original` is set before `replacement` can be called.
bool torch_wrap_method(const char *name, int flags, torch_method *replacement, void *_Atomic *original);

// PyTorch's binding to Python, as a loaded object.
#pragma once

#include "collector/host/loaded_objects.h"
#include "collector/stacks/python/objects.h"

#define TORCH_LIBRARY "libtorch_python.so"

typedef void *torch_method(void *self, void *arguments, void *keywords);
// However a module's function is called, it takes at most these.
typedef void *torch_function(void *, void *, void *, void *);

// Whether `import torch` has come so far that its functions can be called.
bool torch_is_imported(void);
// CPython calls a function that is written in C through its row in a table, so changing one word there puts a
// function of ours around it. That needs no GIL, and leaves nothing for Python to see.
// Returns whether that is done, now or before. `*original` is set before `replacement` can be called.
bool torch_wrap_method(const char *name, torch_method *replacement, void *_Atomic *original);
// The same for one of torch.Tensor's.
bool torch_wrap_tensor_method(const struct python_layout *layout, const char *name, torch_method *replacement,
                              void *_Atomic *original);
// The same for a function of torch._C. `torch` is the package.
bool torch_wrap_function(struct python_reader *reader, const char *torch, const char *name,
                         torch_function *replacement, void *_Atomic *original);
// Replaces an exported function for all its callers, its own library included. Call it once.
bool torch_redirect(const char *symbol, const void *replacement, void *_Atomic *original);

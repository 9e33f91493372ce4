// PyTorch's binding to Python, as a loaded object.
#pragma once

#include "collector/host/loaded_objects.h"
#include "collector/stacks/python/objects.h"

#define TORCH_LIBRARY "libtorch_python.so"

typedef void *torch_method(void *self, void *arguments, void *keywords);
typedef void *torch_vectorcall(void *function, void *const *arguments, size_t count, void *names);

// Whether `import torch` has come so far that its functions can be called.
bool torch_is_imported(void);
// CPython calls a function that is written in C through its row in a table, so changing one word there puts a
// function of ours around it. That needs no GIL. It is only for methods of instances, since the word is part
// of any other function's hash, and Dynamo keeps those in dicts. Returns whether that is done, now or before.
// `*original` is set before `replacement` can be called.
bool torch_wrap_method(const char *name, torch_method *replacement, void *_Atomic *original);
// For one of torch.Tensor's static methods, whose hash stays the same. `replacement` calls the second.
bool torch_wrap_static_method(struct python_reader *reader, const char *name, torch_vectorcall *replacement);
void *torch_call_wrapped(void *function, void *const *arguments, size_t count, void *names);
// Replaces an exported function for all its callers, its own library included. Call it once.
bool torch_redirect(const char *symbol, const void *replacement, void *_Atomic *original);

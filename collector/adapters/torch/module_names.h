// From a running torch.nn.Module to its path, as named_modules() of the outermost would give it. It holds no
// reference, and follows no address that it has stored.
#pragma once

#include "collector/stacks/python/objects.h"
#include "collector/stacks/runtime.h"

// A name is a stack in the catalog that has one frame.
struct named_module {
    const char *object; // NULL for none
    uint32_t name;
};

// The frames around a call, innermost first, whose first argument may be a module.
struct method_owners {
    const struct runtime_frame *frames;
    size_t count;
};

// For any thread. A new model's modules may have the addresses of an old one's, so names hold only while the
// generation stays the same. The second says that a model may have been built.
uint32_t module_names_generation(void);
void module_names_outdate(void);

// `outer` is the running module that has called this one. NO_ID without room. One thread at a time, on the
// slow path.
uint32_t module_names_find(struct python_reader *reader, const char *module, struct named_module outer,
                           struct method_owners owners);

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

// For any thread. A new module may have a dead one's address, so a name holds only while the module's
// identity and the generation stay the same. The last says that a model may have been built or rearranged.
uint64_t module_names_identity(const char *module, const char *type);
uint32_t module_names_generation(void);
void module_names_outdate(void);

// The rest is for one thread at a time. This says that a module has just been allocated.
void module_names_forget(const char *module, const char *type);
// `outer` is the running module that has called this one. NO_ID without room. On the slow path.
uint32_t module_names_find(struct python_reader *reader, const char *module, struct named_module outer,
                           struct method_owners owners);

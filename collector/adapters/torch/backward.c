#include "collector/adapters/torch/backward.h"

#include "collector/adapters/torch/method_rows.h"

#include <stdatomic.h>
#include <string.h>

// Every backward() and grad() goes through one method in it, `_EngineBase.run_backward`.
#define LIBRARY "libtorch_python.so"

typedef void *method(void *self, void *arguments, void *keywords);

static void *_Atomic original;

static void *run_backward(void *self, void *arguments, void *keywords) {
    int link = adapter_link();
    void *result = ((method *)atomic_load(&original))(self, arguments, keywords);
    adapter_unlink(link);
    return result;
}

static bool patch(const struct object *object, void *unused) {
    (void)unused;
    bool is_torch = strcmp(basename(object->path), LIBRARY) == 0;
    if (is_torch && !atomic_load(&original))
        method_rows_replace(object, "run_backward", METHOD_TAKES_TUPLE_AND_DICT, run_backward, &original);
    return is_torch;
}

static bool install(void) {
    if (!atomic_load(&original))
        objects_visit(patch, NULL);
    return atomic_load(&original) != NULL;
}

const struct adapter torch_backward_adapter = {
    HOOK_TORCH, LIBRARY, install, "this PyTorch's backward pass will not show under the line that calls it"};

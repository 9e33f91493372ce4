#include "collector/adapters/torch/backward.h"

#include "collector/adapters/torch/method_rows.h"

#include <stdatomic.h>
#include <string.h>

typedef void *method(void *self, void *arguments, void *keywords);

static const struct backward_listener *current_listener;
static void *_Atomic original;

static void *run_backward(void *self, void *arguments, void *keywords) {
    int entered = current_listener->enter();
    void *result = ((method *)atomic_load(&original))(self, arguments, keywords);
    current_listener->leave(entered);
    return result;
}

static bool patch(const struct object *object, void *listener) {
    if (strcmp(basename(object->path), TORCH_PYTHON_LIBRARY) != 0)
        return false;
    if (!atomic_load(&original)) {
        current_listener = listener;
        method_rows_replace(object, "run_backward", METHOD_TAKES_TUPLE_AND_DICT, run_backward, &original);
    }
    return true;
}

bool backward_hook_install(const struct backward_listener *listener) {
    if (!atomic_load(&original))
        objects_visit(patch, (void *)listener);
    return atomic_load(&original) != NULL;
}

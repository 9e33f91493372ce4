// Learns of each call of PyTorch's backward pass, on the thread that makes it.
//
// Every backward() and grad() goes through one method, `_EngineBase.run_backward`, in libtorch_python.so.
#pragma once

#include <stdbool.h>

#define TORCH_PYTHON_LIBRARY "libtorch_python.so"
#define AUTOGRAD_THREAD_PREFIX "pt_autograd_"

struct backward_listener {
    int (*enter)(void);
    void (*leave)(int entered);
};

// Returns whether the hook is in place, now or from before. `listener` must last for ever. It takes the
// loader's lock, so be on the slow path.
bool backward_hook_install(const struct backward_listener *listener);

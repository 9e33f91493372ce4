// Puts the work of PyTorch's backward pass under the line that calls it.
//
// Every backward() goes through one method of PyTorch's engine. A function of ours goes around that method's
// row in libtorch_python.so's data. Unlike a patch in Python, this needs no GIL, so it can be done from the
// first launch, on any thread. It publishes the caller's stack and labels, and the engine's threads put
// their frames on top.
#pragma once

#include "collector/adapters/adapter.h"

extern const struct adapter torch_backward_adapter;

// Puts the work of PyTorch's backward pass under the line that calls it.
#pragma once

#include "collector/adapters/adapter.h"

extern const struct adapter torch_backward_adapter;

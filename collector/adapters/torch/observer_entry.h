// A C++ function that returns a std::unique_ptr is told where to put it. That differs between processors.
#pragma once

#include "collector/adapters/torch/record_function.h"

// The address for PyTorch to call in place of `start`, or NULL on a processor that is not known. For one
// function.
void *observer_entry(observer_start *start);

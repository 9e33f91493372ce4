// What a PyTorch program's Python frames say beyond their lines: which modules are running, and where the
// code that torch.compile wrote came from.
#pragma once

#include "collector/adapters/adapter.h"

extern const struct adapter torch_modules_adapter, torch_inductor_adapter;

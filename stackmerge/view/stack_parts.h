// Which part of a model's work each stack of a profile is.
#pragma once

#include "stackmerge/model/profile.h"

#define OPTIMIZER_NAME "[optimizer]"

struct stack_part {
    uint32_t module;    // the innermost, as a stack that ends in its frame; or ROOT_STACK
    uint32_t backward;  // the frame that shows it to be in a backward pass, or 0
    uint32_t optimizer; // the outermost frame of the optimizer whose own work it is, or 0
};

// One for each stack. NULL without memory. The caller frees it.
struct stack_part *stack_parts_new(const struct profile *profile);

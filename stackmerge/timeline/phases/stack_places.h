// Where each stack of a profile lies in the job's code, as far as finding its steps needs to know.
#pragma once

#include "stackmerge/model/profile.h"

// What happens less often at one place is no step, and no recurring fault.
enum { MIN_REPEATS = 5 };

struct stack_place {
    uint64_t shape; // a hash of the stack without its ranges, which may be named by the step
    // The shape of the part of a step that it belongs to: the outermost call of a model, or else the
    // innermost line of Python or native function of the user's, or else the CUDA call.
    uint64_t unit;
    uint32_t launch_line; // the user's innermost frame above the CUDA call; or 0
    uint32_t host_line;   // in a stall, the user's innermost frame that ran; or 0
    uint32_t last_line;   // anyone's innermost line that launched, or that captured a graph's node; or 0
    bool in_model, in_optimizer, in_call, in_host;
    bool compiles;
};

// One for each stack. NULL without memory. The caller frees it.
struct stack_place *stack_places_new(const struct profile *profile);

// The ways in which cuflame reaches into the program's libraries. CUFLAME_HOOKS=-NAME switches one off.
#pragma once

#include "base/error.h"

#include <stdbool.h>

#define ENV_HOOKS "CUFLAME_HOOKS"

enum hook {
    HOOK_PYTHON,
    HOOK_TORCH,
    HOOK_AUTOGRAD,
    HOOK_MODULES,
    HOOK_INDUCTOR,
    HOOK_OPERATORS,
    HOOK_BLAS,
    HOOK_POOLS,
    HOOK_NVTX,
    HOOK_MPI,
    HOOK_PROFILERS,
    HOOK_EXIT,
    HOOK_SAMPLER,
    HOOK_JULIA,
    HOOK_DWARF,
    HOOKS
};

struct hook_list {
    char text[160]; // names, with commas between
};

// Returns 0, or -EINVAL if the variable has a word that names no hook. The other words still count.
int hooks_check(struct error *error);
bool hook_is_allowed(enum hook hook);
// For a hook that has found what it needs, and is in place.
void hook_note_on(enum hook hook);
struct hook_list hooks_allowed(void);
struct hook_list hooks_on(void);

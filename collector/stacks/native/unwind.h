// The slow, thorough walk of the calling thread's native stack. One file for each architecture.
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_NATIVE_FRAMES = 512, MAX_STACK_SLOTS = 3 * MAX_NATIVE_FRAMES };

struct native_frame {
    uintptr_t pc;  // a return address
    uintptr_t top; // the stack address just above the frame; 0 if unknown
};

// A word on the stack that steered the walk.
struct stack_slot {
    const uintptr_t *address;
    uintptr_t value;
};

struct unwind_walk {
    // Set by the caller. The walk begins at the frame whose stack pointer is `anchor`.
    uintptr_t anchor, stack_low, stack_high;

    struct native_frame frames[MAX_NATIVE_FRAMES]; // innermost first
    size_t frame_count;
    bool truncated;
    // If `checkable`, any walk from the same anchor gives the same frames while these hold the same values.
    struct stack_slot slots[MAX_STACK_SLOTS];
    size_t slot_count;
    bool checkable;
};

// Call it once.
int unwind_init(struct error *error);
void unwind_walk(struct unwind_walk *walk);
// Call this after a library was unloaded.
void unwind_forget_code(void);

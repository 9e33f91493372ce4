// How to step out of a frame, from the call frame information in its library's .eh_frame. Registers go by
// their DWARF numbers.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { RULE_REGISTERS = 32 };
// What a place may be relative to, besides a register.
enum { FRAME_TOP = RULE_REGISTERS, UNCHANGED, NOWHERE, NOT_UNDERSTOOD };

struct place {
    int32_t base, offset;
};

struct frame_rules {
    struct place top;                   // the caller's stack pointer is this address itself
    struct place saved[RULE_REGISTERS]; // the caller's registers are stored at these
    uint32_t return_register;           // NOWHERE in the outermost frame
    bool is_signal_frame;
};

// Returns false if `pc` has no rules that can be read. It takes the loader's lock.
bool eh_frame_find(uintptr_t pc, struct frame_rules *rules);

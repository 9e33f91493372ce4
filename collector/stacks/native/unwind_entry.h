// The _start of a program linked with an older glibc, such as 2.28 on aarch64 or 2.12 on x86-64, has no rules
// for unwinding. A walk that ends there is complete all the same.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/auxv.h>

enum { MAX_ENTRY_BYTES = 128 };

static inline bool is_in_program_entry(uintptr_t pc) {
    return pc - getauxval(AT_ENTRY) < MAX_ENTRY_BYTES;
}

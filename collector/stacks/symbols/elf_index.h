// The functions of one ELF file, by address. It trusts nothing in the file, and reads rather than maps it, so
// that a file cut short meanwhile raises no signal. It keeps no descriptor, which the host might close.
#pragma once

#include "collector/stacks/symbols/debug_file.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct elf_index;

// NULL if the file cannot be read, is no 64-bit ELF file, or does not have this fingerprint (see modules.h).
struct elf_index *elf_index_new(const char *path, const char *fingerprint);
void elf_index_free(struct elf_index *index);
const struct debug_clues *elf_index_debug_clues(const struct elf_index *index);
// Copies the name of the symbol that covers the address, cut to fit. Returns whether there is one.
bool elf_index_symbol(const struct elf_index *index, uint32_t address, char *name, size_t size);
// The start of the function by the unwind tables, which stripping leaves; without them, `address` itself.
uint32_t elf_index_function_start(const struct elf_index *index, uint32_t address);

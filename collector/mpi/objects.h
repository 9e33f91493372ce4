// The dynamic tables of the loaded objects, read in memory. Unlike dlopen and dlsym, this sees every scope
// and runs no constructor, so it is safe while a library is being loaded.
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>

struct object {
    const char *path; // "" for the program
    uintptr_t base;
    const ElfW(Sym) * symbols;
    const char *names;
    const uint32_t *gnu_hash, *hash; // either may be NULL
    const ElfW(Rela) * relocations;  // those of data that name a symbol
    size_t relocation_count;
    uintptr_t start, end;               // of all its segments
    uintptr_t sealed_start, sealed_end; // of what the loader makes read-only after relocating
};

bool object_holds(const struct object *object, const void *address);
bool objects_is_ours(const void *address);
// False if no object holds the address.
bool objects_find(const void *address, struct object *object);
// The first function of this name in an object other than ours, or NULL.
void *objects_find_definition(const char *symbol);

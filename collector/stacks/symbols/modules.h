// Which loaded file an address lies in. These take the loader's lock, so hold none of ours,
// and be on the slow path (host/slow_path.h).
#pragma once

#include "stackmerge/model/profile.h"

enum { FINGERPRINT_SIZE = 17 };

// A place in code, in a form that outlasts its library's unloading.
struct code_address {
    uintptr_t pc;                       // set by the caller
    const char *module;                 // "" if none; lasts while the module is loaded
    uint32_t offset;                    // the address as the file states it
    char fingerprint[FINGERPRINT_SIZE]; // of the module's notes, which hold its build id
};

// Call it once.
void modules_init(void);
void modules_locate(struct code_address *addresses, size_t count);
// How many libraries the process has unloaded so far.
uint64_t modules_unload_count(void);

void fingerprint_format(uint64_t notes_hash, char text[FINGERPRINT_SIZE]);
// In the catalog, a native frame has the fingerprint for its name and the offset for its line. Where a
// runtime can name code that is in no file, the address stands for the fingerprint, and its `statement` for
// the offset.
struct frame code_address_to_frame(const struct code_address *address);

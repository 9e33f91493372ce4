// Copies frames from the catalog into a profile, naming each native frame once. Each is for one thread of
// ours.
#pragma once

#include "stackmerge/model/profile.h"

struct symbolizer;

// Without `reads_symbols` all native frames are unknown code. Returns NULL without memory.
struct symbolizer *symbolizer_new(struct profile *profile, bool reads_symbols);
void symbolizer_free(struct symbolizer *symbolizer);
// The id in the profile of the catalog's frame. NO_ID if it found no room.
uint32_t symbolizer_frame(struct symbolizer *symbolizer, uint32_t catalog_frame);
// Call it often. PyTorch's indexes take 10 MB, and a steady job meets no new frames.
void symbolizer_drop_idle_indexes(void);

// Copies frames from the catalog into a profile, naming each native frame once. Each is for one thread of
// ours.
#pragma once

#include "stackmerge/model/profile.h"

struct symbolizer;

// Without `reads_symbols` all native frames are unknown code. Returns NULL without memory.
struct symbolizer *symbolizer_new(struct profile *profile, bool reads_symbols);
void symbolizer_free(struct symbolizer *symbolizer);
// Gives the ids in the profile of the catalog's frame, and after it of those that are inlined there. Returns
// how many: at most `room`, and 0 if the profile is full.
size_t symbolizer_frames(struct symbolizer *symbolizer, uint32_t catalog_frame, uint32_t *frames,
                         size_t room);
// Whether lines that came too late for some frames can now be had. It then names all frames anew.
bool symbolizer_catch_up(struct symbolizer *symbolizer);
// Call it often. PyTorch's indexes take 10 MB, and a steady job meets no new frames.
void symbolizer_drop_idle_indexes(void);

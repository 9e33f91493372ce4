// Copies frames from the catalog into a profile, naming each native frame once. For the collector thread.
#pragma once

#include "profile.h"

struct naming;

// Returns NULL without memory.
struct naming *naming_new(struct profile *profile);
void naming_free(struct naming *naming);
// The id in the profile of the catalog's frame. NO_ID if it found no room.
uint32_t naming_frame(struct naming *naming, uint32_t catalog_frame);

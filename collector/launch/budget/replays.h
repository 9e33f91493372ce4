// The graphs whose latest replay counts. A replay that CUPTI does not record writes its times over those of
// the graph's last recorded one, which then look plausible and are wrong. So after a replay that counts, the
// next is recorded too, only to be thrown away. For any thread.
#pragma once

#include <stdbool.h>
#include <stdint.h>

void replays_note_counted(uintptr_t graph);
// Whether its latest replay counted. Clears that.
bool replays_take(uintptr_t graph);

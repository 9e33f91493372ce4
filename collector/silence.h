// Notices that launches go on but CUPTI's records have stopped, as when a tool that we cannot see has
// switched them off or taken the buffers. For the collector thread.
#pragma once

#include <stdint.h>

// A launch that has succeeded, and must have a record.
void silence_note_launch(void);
void silence_note_record(void);
// At the end of each round. Returns how many more launches are now taken to have none.
int64_t silence_take_unrecorded(void);
// The same, once CUPTI has given up all that it had.
int64_t silence_settle(void);

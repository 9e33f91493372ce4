// Notices that launches go on but CUPTI's records have stopped, as when a tool that we cannot see has
// switched them off or taken the buffers. For the collector thread.
#pragma once

#include <stdint.h>

// Callbacks begin before records do, and end after them. These say from when and until when, in Unix time, a
// launch must have a record. For any thread.
void record_watchdog_expect_from(int64_t ns);
void record_watchdog_expect_until(int64_t ns);
// A launch that has succeeded.
void record_watchdog_note_launch(int64_t start_ns, int64_t end_ns);
void record_watchdog_note_record(void);
// At the end of each round. Returns how many more launches are now taken to have none.
int64_t record_watchdog_take_unrecorded(void);
// The same, once CUPTI has given up all that it had.
int64_t record_watchdog_settle(void);

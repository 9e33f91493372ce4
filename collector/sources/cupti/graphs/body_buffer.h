// CUPTI keeps the records of conditional nodes' bodies in one buffer on each device, and uses that only once:
// when it is full, those records stop for good. Before 13.1 the GPU then goes on writing, and at twice the
// buffer's size the program dies of an illegal address. So replays must not be traced once it is full.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Before any record is asked for. CUPTI allocates the buffer for the first graph that has a conditional node.
void body_buffer_enlarge(void);
// Whether this CUPTI records each turn of a loop at all.
bool body_buffer_exists(void);
bool body_buffer_can_overrun(void);

// For a launching thread: whether a replay with so many records is likely to fit.
bool body_buffer_reserve(uint32_t device, uint32_t records);

// These are for the collector thread.
void body_buffer_count_record(uint32_t device);
// Says how many records the replays that are under way are still expected to make.
void body_buffer_expect(uint32_t device, int64_t records);
bool body_buffer_is_full(uint32_t device);

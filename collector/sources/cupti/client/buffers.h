// The memory that CUPTI writes its records into, and the queue from CUPTI's threads to the collector's.
#pragma once

#include "collector/sources/cupti/client/api.h"

#include <stdbool.h>

struct buffer {
    struct buffer *next, *previous;
    size_t size, used;
    int64_t lent_ns, unread_ns; // Unix time; none of its unread work started before the second
    uint64_t number;            // counts up from 1
    struct read_early *early;   // from malloc, or NULL
    _Atomic int64_t early_count;
    bool was_forced; // it came back in a forced flush
    _Alignas(16) uint8_t data[];
};

// For CUPTI's two callbacks. The second returns false for a buffer that is another tool's.
void buffers_lend(uint8_t **data, size_t *size, size_t *max_records);
bool buffers_take_back(uint8_t *data, size_t used);

// The oldest buffer that CUPTI has given back, or NULL. Pass it to buffers_recycle afterwards.
struct buffer *buffers_next_full(void);
void buffers_recycle(struct buffer *buffer);
size_t buffers_full_count(void);
size_t buffers_full_bytes(void);
// The next lent buffer after `*number`, if it was lent before `lent_ns`; or NULL. It stays valid until it is
// unpinned, even if it comes back. One at a time.
struct buffer *buffers_pin_next(uint64_t *number, int64_t lent_ns);
void buffers_unpin(struct buffer *buffer, int64_t unread_ns);
// A record is made when its work is queued, so no work that began before this is still to be reported.
// INT64_MAX if every buffer has been read.
int64_t buffers_oldest_unread_ns(void);
// Stands for the buffers that have been lent so far. Never 0.
uint64_t buffers_fence(void);
// Whether all of those have come back and been read.
bool buffers_are_read(uint64_t fence);
// For when CUPTI is no longer ours: nothing waits any more for a buffer that it still has.
void buffers_give_up_lent(void);
// Whether CUPTI has any buffer that was lent since `fence`, even one that was given up.
bool buffers_are_out(uint64_t fence);
// For a buffer that CUPTI gives to another tool: takes it, and returns true, if it is ours.
bool buffers_reclaim(const uint8_t *data);
// How many records were thrown away, since the last call, because the queue was full.
int64_t buffers_take_overflow(void);

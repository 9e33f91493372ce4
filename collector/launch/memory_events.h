// What pools hand out and take back, and the allocations that fail. For the program's threads, which may hold
// an allocator's lock: nothing here waits for another thread, except where noted.
#pragma once

#include "collector/launch/events.h"
#include "stackmerge/rules/pools.h"

// In place of an allocation's stack: it was made during a pause, or is a small one under a budget.
#define PAUSED_ALLOCATION NO_ID
enum { SMALL_ALLOCATION = ROOT_STACK };

// A block, or a request that has failed. The totals are those after it, or UNKNOWN_BYTES.
struct pool_block {
    enum pool pool;
    uint8_t device;
    uint64_t address, bytes;
    int64_t used, reserved;
};

// They are wanted while any recording is open. Pools are followed through a pause too, or what is freed then
// would count as held.
void memory_events_want(bool wanted);
bool memory_events_are_wanted(void);
// For a pool whose hook is in place. From then on its segments count as reserved, and its blocks as used.
void memory_events_note_hook(enum pool pool, bool is_on);
bool memory_events_have_hook(enum pool pool);
bool memory_events_have_any_hook(void);

// `kind` is EVENT_POOL_ALLOCATE, EVENT_POOL_FREE or EVENT_OUT_OF_MEMORY.
void memory_events_add(enum event_kind kind, const struct pool_block *block);
// For a CUDA call's EVENT_OUT_OF_MEMORY. The program may abort next, so the first few call the listener,
// which waits briefly for a save; but not where a pool's lock may be held.
void memory_events_add_failed_call(struct event *event);
// For a program that aborts: calls that listener, if an allocation has ever failed.
void memory_events_await_save(void);
void memory_events_on_failed_call(void (*listener)(void));

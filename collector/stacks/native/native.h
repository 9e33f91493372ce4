// The calling thread's native stack, for the price of comparing a word a frame.
//
// A walk by libunwind notes each stack word that it depended on. Later, a stack with the same stack pointer
// is checked against those words in order. At the first difference, (stack, position, word found) leads to
// the next candidate, which agrees with everything before it.
#pragma once

#include "collector/stacks/id_cache.h"
#include "collector/stacks/native/unwind.h"

struct native_stack {
    uint64_t hash;                     // of the frames, and of which code is loaded
    const struct native_frame *frames; // innermost first
    size_t frame_count;
    bool truncated;
    struct cached_id memo; // the caller's, where it needs no further cache miss; its id is NO_ID at first
};

// One thread's memory of its stacks. Only that thread may use it.
struct native_cache;

// Without libunwind it warns, and all stacks are empty. Call it once.
void native_init(void);
// Tells where a stack that is not its thread's own begins and ends, as a runtime's find_task_stack does.
// Without that, each walk on such a stack is a slow one.
void native_set_stack_finder(bool (*find)(uintptr_t *low, uintptr_t *high));
// Notices unloaded libraries, whose addresses may come to mean other code. Call it often, on any thread.
void native_watch_unloads(void);

// Returns NULL without memory.
struct native_cache *native_cache_new(void);
void native_cache_free(struct native_cache *cache);
// The result lasts until the next call. Its innermost frames are cuflame's own.
struct native_stack *native_capture(struct native_cache *cache);
// How many captures have needed a walk.
uint64_t native_cache_misses(const struct native_cache *cache);

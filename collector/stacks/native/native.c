#include "collector/stacks/native/native.h"

#include "base/hash.h"
#include "base/table.h"
#include "collector/host/slow_path.h"
#include "collector/host/warn.h"
#include "collector/stacks/symbols/modules.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    MAX_CACHE_BYTES = 16 << 20,  // a thread that passes this starts afresh
    WALK_STACK_BYTES = 32 << 10, // what libunwind needs of the thread's stack, with a margin
};

struct known_stack {
    struct native_stack stack;
    size_t slot_count;
    struct stack_slot slots[]; // followed by the frames
};

struct branch_key {
    const struct known_stack *from; // NULL for the first candidate, whose `word` is the stack pointer
    uintptr_t position, word;
};

struct branch {
    struct branch_key key;
    struct known_stack *to;
};

struct native_cache {
    struct table branches;
    uintptr_t thread_low, thread_high; // of the thread's own stack
    uintptr_t last_anchor;             // and its first candidate, which a loop of launches needs each time
    struct known_stack *last_first;
    size_t bytes;
    uint64_t unloads, misses;
    struct native_stack uncached;
    struct unwind_walk walk;
};

static bool can_unwind;
static _Atomic uint64_t unloads;
static bool (*_Atomic stack_finder)(uintptr_t *low, uintptr_t *high);

void native_init(void) {
    struct error error;
    can_unwind = unwind_init(&error) == 0;
    if (!can_unwind)
        warn_user("no native stacks: %s", error.text);
}

void native_set_stack_finder(bool (*find)(uintptr_t *low, uintptr_t *high)) {
    stack_finder = find;
}

static void count_unloads(void) {
    uint64_t now = modules_unload_count();
    if (can_unwind && now != atomic_load(&unloads)) {
        unwind_forget_code();
        atomic_store(&unloads, now);
    }
}

void native_watch_unloads(void) {
    sigset_t signals;
    slow_path_enter(&signals);
    count_unloads();
    slow_path_leave(&signals);
}

struct native_cache *native_cache_new(void) {
    struct native_cache *cache = calloc(1, sizeof *cache);
    if (!cache)
        return NULL;
    table_init(&cache->branches, sizeof(struct branch_key), sizeof(struct branch), NO_ID);
    pthread_attr_t attributes;
    void *low;
    size_t size;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        if (pthread_attr_getstack(&attributes, &low, &size) == 0) {
            cache->thread_low = (uintptr_t)low;
            cache->thread_high = (uintptr_t)low + size;
        }
        pthread_attr_destroy(&attributes);
    }
    return cache;
}

static void forget_all(struct native_cache *cache) {
    for (uint32_t id = 0; id < cache->branches.count; id++)
        free(((struct branch *)table_row(&cache->branches, id))->to);
    table_clear(&cache->branches);
    cache->bytes = 0;
    cache->last_first = NULL;
}

void native_cache_free(struct native_cache *cache) {
    if (cache)
        forget_all(cache);
    free(cache);
}

static void remember(struct native_cache *cache, const struct branch_key *key) {
    const struct unwind_walk *walk = &cache->walk;
    size_t slot_bytes = walk->slot_count * sizeof *walk->slots;
    size_t frame_bytes = walk->frame_count * sizeof *walk->frames;
    struct known_stack *known = malloc(sizeof *known + slot_bytes + frame_bytes);
    uint32_t id = known ? table_intern(&cache->branches, key) : NO_ID;
    if (id == NO_ID) {
        free(known);
        return;
    }
    known->stack = cache->uncached;
    known->slot_count = walk->slot_count;
    known->stack.frames = memcpy(mempcpy(known->slots, walk->slots, slot_bytes), walk->frames, frame_bytes);
    ((struct branch *)table_row(&cache->branches, id))->to = known;
    cache->bytes += sizeof *known + slot_bytes + frame_bytes;
}

// Whether the walk is the one that the branch stands for. It may not be if code was unloaded meanwhile.
static bool follows(const struct unwind_walk *walk, const struct branch_key *key) {
    return !key->from || (key->position < walk->slot_count && walk->slots[key->position].value == key->word &&
                          walk->slots[key->position].address == key->from->slots[key->position].address &&
                          memcmp(walk->slots, key->from->slots, key->position * sizeof *walk->slots) == 0);
}

// A task's stack may since have been freed, and another have its addresses. Its known stacks are still safe
// to check: as long as the words agree, the frames are the same, and so the next word is in one of them.
static void find_bounds(struct native_cache *cache, uintptr_t anchor) {
    struct unwind_walk *walk = &cache->walk;
    bool (*find)(uintptr_t *, uintptr_t *) = stack_finder;
    bool is_own = anchor >= cache->thread_low && anchor < cache->thread_high;
    if (is_own || !find || !find(&walk->stack_low, &walk->stack_high)) {
        walk->stack_low = cache->thread_low;
        walk->stack_high = cache->thread_high;
    }
}

__attribute__((noinline)) static struct native_stack *
walk_afresh(struct native_cache *cache, uintptr_t anchor, const struct branch_key *key) {
    struct unwind_walk *walk = &cache->walk;
    cache->uncached =
        (struct native_stack){.frames = walk->frames, .truncated = can_unwind, .memo.id = NO_ID};
    find_bounds(cache, anchor);
    if (!can_unwind || anchor - walk->stack_low < WALK_STACK_BYTES)
        return &cache->uncached;
    cache->misses++;
    sigset_t signals;
    slow_path_enter(&signals);
    count_unloads();
    walk->anchor = anchor;
    unwind_walk(walk);
    uint64_t hash = hash_mix(atomic_load(&unloads), walk->truncated);
    for (size_t i = 0; i < walk->frame_count; i++)
        hash = hash_mix(hash, walk->frames[i].pc);
    cache->uncached =
        (struct native_stack){hash, walk->frames, walk->frame_count, walk->truncated, .memo.id = NO_ID};
    if (cache->bytes > MAX_CACHE_BYTES || (walk->checkable && !follows(walk, key)))
        forget_all(cache);
    else if (walk->checkable)
        remember(cache, key);
    slow_path_leave(&signals);
    return &cache->uncached;
}

static struct known_stack *follow(const struct native_cache *cache, const struct branch_key *key) {
    uint32_t id = table_find(&cache->branches, key);
    return id == NO_ID ? NULL : ((struct branch *)table_row(&cache->branches, id))->to;
}

// Every slot lies between the anchor and the top of the thread's stack, so reading it is safe.
__attribute__((noinline, no_sanitize("address"))) static struct native_stack *
look_up(struct native_cache *cache) {
    uintptr_t anchor = (uintptr_t)__builtin_dwarf_cfa();
    uint64_t now = atomic_load_explicit(&unloads, memory_order_relaxed);
    if (now != cache->unloads) {
        forget_all(cache);
        cache->unloads = now;
    }
    struct branch_key key = {NULL, 0, anchor};
    size_t at = 0;
    if (anchor != cache->last_anchor || !cache->last_first) {
        cache->last_anchor = anchor;
        cache->last_first = follow(cache, &key);
    }
    for (struct known_stack *known = cache->last_first; known; known = follow(cache, &key), at++) {
        while (at < known->slot_count && *known->slots[at].address == known->slots[at].value)
            at++;
        if (at == known->slot_count)
            return &known->stack;
        key = (struct branch_key){known, at, *known->slots[at].address};
    }
    return walk_afresh(cache, anchor, &key);
}

__attribute__((noinline)) struct native_stack *native_capture(struct native_cache *cache) {
    // A caller's frame may be found through any callee-saved register. This saves them all in this frame,
    // above the anchor, so that they are slots like any other.
    __builtin_unwind_init();
    struct native_stack *stack = look_up(cache);
    __asm__ volatile("" ::: "memory"); // no tail call: the frame has to stay
    return stack;
}

uint64_t native_cache_misses(const struct native_cache *cache) {
    return cache->misses;
}

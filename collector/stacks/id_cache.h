// One thread's memory of ids in the catalog. Things are told apart by a 64-bit hash: of a million, two
// collide with a chance of 1 in 37 million.
//
// Not a table, whose lookup reads two cache lines: between launches a framework evicts them all.
#pragma once

#include "base/table.h"

struct cached_id {
    uint64_t hash;
    uint32_t id;
    uint32_t is_used : 1, next : 31; // the second: the slot that id_cache_follow went on to last time
};

// All zero is empty.
struct id_cache {
    struct cached_id *slots; // at least a third of them are free
    uint32_t capacity, count;
    uint32_t followed; // the latest slot of id_cache_follow
};

// The slot that holds the hash, or the free one where it belongs.
static inline struct cached_id *id_cache_slot(const struct id_cache *cache, uint64_t hash) {
    uint32_t at = (uint32_t)(hash ^ hash >> 32) & (cache->capacity - 1);
    while (cache->slots[at].is_used && cache->slots[at].hash != hash)
        at = (at + 1) & (cache->capacity - 1);
    return &cache->slots[at];
}

// NO_ID if it is not there.
static inline uint32_t id_cache_find(const struct id_cache *cache, uint64_t hash) {
    const struct cached_id *slot = cache->count ? id_cache_slot(cache, hash) : NULL;
    return slot && slot->is_used ? slot->id : NO_ID;
}

// Like id_cache_find, for hashes that come in the same order in each step. The next one's slot is fetched
// while the program goes on.
static inline uint32_t id_cache_follow(struct id_cache *cache, uint64_t hash) {
    struct cached_id *slot = cache->count ? id_cache_slot(cache, hash) : NULL;
    if (!slot || !slot->is_used)
        return NO_ID;
    uint32_t at = (uint32_t)(slot - cache->slots);
    cache->slots[cache->followed].next = at & INT32_MAX;
    cache->followed = at;
    __builtin_prefetch(&cache->slots[slot->next]);
    return slot->id;
}

// One that holds `limit` starts afresh. Without memory it notes nothing.
void id_cache_note(struct id_cache *cache, uint32_t limit, uint64_t hash, uint32_t id);
void id_cache_clear(struct id_cache *cache);

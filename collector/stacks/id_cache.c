#include "collector/stacks/id_cache.h"

#include "base/release.h"

#include <stdlib.h>

enum { FIRST_CAPACITY = 64 };

static bool grow(struct id_cache *cache) {
    uint32_t capacity = cache->capacity ? 2 * cache->capacity : FIRST_CAPACITY;
    struct id_cache larger = {calloc(capacity, sizeof *larger.slots), capacity, cache->count, 0};
    if (!larger.slots)
        return false;
    for (uint32_t at = 0; at < cache->capacity; at++)
        if (cache->slots[at].is_used)
            *id_cache_slot(&larger, cache->slots[at].hash) = cache->slots[at];
    release(cache->slots);
    *cache = larger;
    return true;
}

void id_cache_note(struct id_cache *cache, uint32_t limit, uint64_t hash, uint32_t id) {
    if (cache->count == limit)
        id_cache_clear(cache);
    if (cache->count >= cache->capacity / 3 * 2 && !grow(cache))
        return;
    struct cached_id *slot = id_cache_slot(cache, hash);
    cache->count += !slot->is_used;
    *slot = (struct cached_id){hash, id, true, 0};
}

void id_cache_clear(struct id_cache *cache) {
    release(cache->slots);
    *cache = (struct id_cache){0};
}

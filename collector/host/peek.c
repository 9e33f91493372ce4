#include "collector/host/peek.h"

#include <stdint.h>
#include <string.h>
#include <unistd.h>

bool peek_many(void *into, size_t size, const struct iovec *pieces, size_t count) {
    return !size ||
           process_vm_readv(getpid(), &(struct iovec){into, size}, 1, pieces, count, 0) == (ssize_t)size;
}

bool peek(void *into, const void *from, size_t size) {
    return peek_many(into, size, &(struct iovec){(void *)from, size}, 1);
}

bool peek_cached(struct peek_cache *cache, void *into, const char *from, size_t size) {
    size_t offset = (uintptr_t)from % PEEK_PAGE;
    size_t slot = (uintptr_t)from / PEEK_PAGE % PEEK_PAGES;
    if ((uintptr_t)from < PEEK_PAGE || offset + size > PEEK_PAGE)
        return peek(into, from, size);
    if (cache->addresses[slot] != from - offset)
        cache->addresses[slot] = peek(cache->pages[slot], from - offset, PEEK_PAGE) ? from - offset : NULL;
    if (cache->addresses[slot])
        memcpy(into, cache->pages[slot] + offset, size);
    return cache->addresses[slot] != NULL;
}

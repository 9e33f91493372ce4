// Reads memory that another thread may be changing or freeing. The kernel copies it, so a bad address is an
// error and no fault. What is read can be torn, and must be checked.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/uio.h>

enum { PEEK_PAGE = 4096, PEEK_PAGES = 8 };

// The pages that were read last, for things that lie close together. Empty it by zeroing `addresses`.
struct peek_cache {
    const char *addresses[PEEK_PAGES];
    char pages[PEEK_PAGES][PEEK_PAGE];
};

bool peek(void *into, const void *from, size_t size);
bool peek_cached(struct peek_cache *cache, void *into, const char *from, size_t size);
// With one system call: the pieces, one after the other, which are `size` bytes in all.
bool peek_many(void *into, size_t size, const struct iovec *pieces, size_t count);

#include "base/release.h"

#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

void release(void *block) {
    size_t size = malloc_usable_size(block);
    if (size >= RELEASED_BYTES) {
        size_t page = (size_t)getpagesize();
        size_t skipped = -(uintptr_t)block % page;
        madvise((char *)block + skipped, (size - skipped) / page * page, MADV_DONTNEED);
    }
    free(block);
}

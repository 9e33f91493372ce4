// Not open_memstream: when that cannot grow, it drops the bytes without marking an error.
#include "base/memory_stream.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>

// Part of glibc's ABI, though in no header. It takes the stream out of the list that fflush(NULL) and exit go
// through, on another thread and in the middle of our unlocked writes.
void unlist_stream(FILE *stream) __asm__("_IO_un_link");

static ssize_t append(void *cookie, const char *bytes, size_t count) {
    struct memory_stream *rendering = cookie;
    size_t size = rendering->size + count;
    if (size >= rendering->capacity) {
        char *grown = realloc(rendering->data, 2 * size + 1);
        if (!grown)
            return 0;
        rendering->data = grown;
        rendering->capacity = 2 * size + 1;
    }
    *(char *)mempcpy(rendering->data + rendering->size, bytes, count) = '\0';
    rendering->size = size;
    return (ssize_t)count;
}

int memory_stream_begin(struct memory_stream *rendering) {
    *rendering = (struct memory_stream){.data = calloc(1, 1), .capacity = 1};
    if (rendering->data)
        rendering->out = fopencookie(rendering, "w", (cookie_io_functions_t){.write = append});
    if (!rendering->out)
        return -ENOMEM;
    unlist_stream(rendering->out);
    __fsetlocking(rendering->out, FSETLOCKING_BYCALLER);
    return 0;
}

int memory_stream_finish(struct memory_stream *rendering, int result) {
    if (rendering->out) {
        bool written = result == 0 && !ferror(rendering->out);
        if (fclose(rendering->out) == 0 && written)
            return 0;
    }
    free(rendering->data);
    *rendering = (struct memory_stream){0};
    return -ENOMEM;
}

// Not open_memstream: when that cannot grow, it drops the bytes without marking an error.
#include "base/memory_stream.h"

#include "base/release.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>

// Part of glibc's ABI, though in no header. It takes the stream out of the list that fflush(NULL) and exit go
// through, on another thread and in the middle of our unlocked writes.
void unlist_stream(FILE *file) __asm__("_IO_un_link");

static ssize_t append(void *cookie, const char *bytes, size_t count) {
    struct memory_stream *stream = cookie;
    size_t size = stream->size + count;
    if (size >= stream->capacity) {
        char *grown = enlarge(stream->data, stream->size, 2 * size + 1);
        if (!grown)
            return 0;
        stream->data = grown;
        stream->capacity = 2 * size + 1;
    }
    *(char *)mempcpy(stream->data + stream->size, bytes, count) = '\0';
    stream->size = size;
    return (ssize_t)count;
}

FILE *private_stream_open(void *cookie, cookie_write_function_t *write) {
    FILE *out = fopencookie(cookie, "w", (cookie_io_functions_t){.write = write});
    if (out) {
        unlist_stream(out);
        __fsetlocking(out, FSETLOCKING_BYCALLER);
    }
    return out;
}

int memory_stream_begin(struct memory_stream *stream) {
    *stream = (struct memory_stream){.data = calloc(1, 1), .capacity = 1};
    if (stream->data)
        stream->out = private_stream_open(stream, append);
    return stream->out ? 0 : -ENOMEM;
}

int memory_stream_finish(struct memory_stream *stream, int result) {
    if (stream->out) {
        bool written = result == 0 && !ferror(stream->out);
        if (fclose(stream->out) == 0 && written)
            return 0;
    }
    free(stream->data);
    *stream = (struct memory_stream){0};
    return -ENOMEM;
}

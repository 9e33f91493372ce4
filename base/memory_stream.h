// Collects what a writer prints, in memory.
#pragma once

#include <stdio.h>

struct memory_stream {
    FILE *out;
    char *data; // after memory_stream_finish: ends in a zero byte beyond `size`. The caller frees it
    size_t size, capacity;
};

// As fopencookie, for one thread. Neither fflush(NULL) nor exit touches it, not even a forked child's.
FILE *private_stream_open(void *cookie, cookie_write_function_t *write);

// Returns 0 or -ENOMEM. `stream` must stay where it is until it is finished, also after a failure.
int memory_stream_begin(struct memory_stream *stream);
// `result` is the writer's: 0 or -ENOMEM. Returns the same for the whole; `data` is NULL after a failure.
int memory_stream_finish(struct memory_stream *stream, int result);

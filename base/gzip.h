// gzip, of whole buffers and of streams. The caller frees the results.
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdio.h>

#define GZIP_SUFFIX ".gz"

struct bytes {
    char *data;
    size_t size;
};

bool gzip_is_packed(const char *data, size_t size);
// Returns 0 or -ENOMEM.
int gzip_pack(const char *data, size_t size, struct bytes *packed);
// Returns 0, -EFBIG as soon as it passes `max_size`, -EINVAL or -ENOMEM.
int gzip_unpack(const char *data, size_t size, size_t max_size, struct bytes *plain, struct error *error);

// A stream's bytes as they were before gzip, if they went through it. Nothing is unpacked before it is read.
struct gzip_reader {
    FILE *in; // read from this
    struct inflater *inflater;
};

// Returns 0 or -ENOMEM; call gzip_reader_finish after either. `raw` stays the caller's.
int gzip_reader_begin(struct gzip_reader *reader, FILE *raw, struct error *error);
// `result` is the caller's, and is returned, unless the stream failed, which explains more.
int gzip_reader_finish(struct gzip_reader *reader, int result, struct error *error);

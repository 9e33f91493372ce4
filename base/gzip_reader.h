// A stream's bytes as they were before gzip, if they went through it. Nothing is unpacked before it is read.
#pragma once

#include "base/error.h"

#include <stdio.h>

#define GZIP_SUFFIX ".gz"

// Deflate reaches 1,032 to 1 only on a few bytes repeated. No profile comes near, so past its first
// UNSUSPECTED_BYTES a stream that does is a bomb.
enum { MAX_GZIP_RATIO = 500, UNSUSPECTED_BYTES = 32 << 20 };

struct gzip_reader {
    FILE *in; // read from this
    struct inflater *inflater;
};

// Returns 0 or -ENOMEM; call gzip_reader_finish after either. `raw` stays the caller's.
int gzip_reader_begin(struct gzip_reader *gzip_reader, FILE *raw, struct error *error);
// `result` is the reader's, and is returned, unless the stream failed, which explains more.
int gzip_reader_finish(struct gzip_reader *gzip_reader, int result, struct error *error);

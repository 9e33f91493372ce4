// A stream's bytes as they were before gzip, if they went through it. Nothing is unpacked before it is read.
#pragma once

#include "error.h"

#include <stdio.h>

#define GZIP_SUFFIX ".gz"

// Deflate reaches 1,032 to 1 only on a few bytes repeated. No profile comes near, so past its first
// UNSUSPECTED_BYTES a stream that does is a bomb.
enum { MAX_GZIP_RATIO = 500, UNSUSPECTED_BYTES = 32 << 20 };

struct unpacking {
    FILE *in; // read from this
    struct inflater *inflater;
};

// Returns 0 or -ENOMEM; call unpacking_finish after either. `raw` stays the caller's.
int unpacking_begin(struct unpacking *unpacking, FILE *raw, struct error *error);
// `result` is the reader's, and is returned, unless the stream failed, which explains more.
int unpacking_finish(struct unpacking *unpacking, int result, struct error *error);

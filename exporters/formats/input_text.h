// From a user's file to its text: unpacked, in UTF-8, and within limits that are checked as it comes.
#pragma once

#include "base/gzip.h"

#include <stdio.h>

enum {
    MAX_INPUT_BYTES = 1 << 30, // once it is unpacked
    MAX_LINE_BYTES = 64 << 20  // but for JSON, which is mostly one line
};

// Reads to the end. The caller frees `text`, which has no zero byte but the one beyond its size.
// Returns 0 or a negative errno.
int input_text_read(FILE *in, struct bytes *text, struct error *error);

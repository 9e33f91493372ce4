// Text as editors and Windows' shells save it, in UTF-16 or UTF-32.
#pragma once

#include "base/gzip.h"

// iconv's name for it, by the byte order mark, or else by two characters of ASCII. NULL for UTF-8.
const char *encoding_of(const char *data, size_t size);
// Unless the data is UTF-8 as it is, sets `converted`, which the caller frees. That ends in a zero byte
// beyond its size, and keeps the mark. Returns 0 or a negative errno.
int encoding_convert(const char *data, size_t size, struct bytes *converted, struct error *error);
// Counts from 1, and by line feeds.
size_t encoding_line_at(const char *data, size_t offset);

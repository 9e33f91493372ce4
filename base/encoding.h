// Text in the encoding that its byte-order mark declares, and else in UTF-8.
#pragma once

#include "base/gzip.h"

// iconv's name for what the mark declares. NULL for UTF-8.
const char *encoding_of(const char *data, size_t size);
// Refuses UTF-8 that has a zero byte from `from` on.
int encoding_check(const char *data, size_t size, size_t from, struct error *error);
// Unless the data is UTF-8 as it is, sets `converted`, which the caller frees in any case. That ends in a
// zero byte beyond its size. Returns 0 or a negative errno.
int encoding_convert(const char *data, size_t size, struct bytes *converted, struct error *error);
// Counts from 1, and by line feeds.
size_t encoding_line_at(const char *data, size_t offset);

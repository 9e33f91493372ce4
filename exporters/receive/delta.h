// Reading a delta as it arrives.
#pragma once

#include "exporters/profile_json/profile_json.h"

enum { MAX_DELTA_BYTES = 32 << 20 }; // as it is sent, and also unpacked

// `body` is JSON, gzipped or not. `delta` must be empty, and `id` all zero. Returns 0, -EFBIG, -ENOMEM, or
// another negative errno for a delta that is malformed.
int delta_read(struct profile *delta, struct delta_id *id, const char *body, size_t size,
               struct error *error);

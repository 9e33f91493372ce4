// Whole buffers through gzip. The caller frees the results.
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>

struct bytes {
    char *data;
    size_t size;
};

bool gzip_is_packed(const char *data, size_t size);
// Returns 0 or -ENOMEM.
int gzip_pack(const char *data, size_t size, struct bytes *packed);
// Returns 0, -EFBIG as soon as it passes `max_size`, -EINVAL or -ENOMEM.
int gzip_unpack(const char *data, size_t size, size_t max_size, struct bytes *plain, struct error *error);

// A file of the user's code, and the checksum by which a profile knows it.
#pragma once

#include "base/gzip.h"

#include <stdint.h>

enum language {
    LANGUAGE_PYTHON,
    LANGUAGE_C,
    LANGUAGE_FORTRAN,
    LANGUAGE_FIXED_FORTRAN,
    LANGUAGE_JULIA,
    LANGUAGES
};

struct source_file {
    struct bytes text;  // ends in a zero byte beyond its size. The caller frees it
    uint32_t checksum;  // CRC-32
    int64_t changed_ns; // Unix time
    enum language language;
};

// False unless the path is absolute, and that of a regular file of at most 4 MiB with the suffix of one of
// those languages.
bool source_file_read(const char *path, struct source_file *file);
// Whether it has not changed since that Unix time, nor since the library was built from it. `library` may be
// NULL.
bool source_file_is_older(const struct source_file *file, int64_t time_ns, const char *library);

// A file of the user's code, and the checksum by which a profile knows it.
#pragma once

#include "base/gzip.h"

#include <stdint.h>

struct source_file {
    struct bytes text;  // ends in a zero byte beyond its size. The caller frees it
    uint32_t checksum;  // CRC-32
    int64_t changed_ns; // Unix time
};

// False unless the path is absolute, and that of a regular file of Python code of at most 4 MiB.
bool source_file_read(const char *path, struct source_file *file);

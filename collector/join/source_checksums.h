// The checksums of the user's source files, by which a report knows whether a file still is what ran. For the
// collector thread.
#pragma once

#include "stackmerge/model/heartbeat.h"

// All zero at first.
struct source_checksums {
    uint32_t seen_frames;
    struct table files;
    size_t size;
    char text[16384]; // a process's `sources`. Further files are left out
};

// Adds the files of the profile's new frames.
void source_checksums_update(struct source_checksums *checksums, struct profile *profile,
                             const struct heartbeat *heartbeat);
void source_checksums_free(struct source_checksums *checksums);

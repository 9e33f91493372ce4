#include "collector/stacks/symbols/debug_file.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SYSTEM_FOLDER "/usr/lib/debug"

__attribute__((format(printf, 2, 3))) static bool try_path(struct debug_file *file, const char *format, ...) {
    memset(file->path, 0, sizeof file->path);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(file->path, sizeof file->path, format, arguments);
    va_end(arguments);
    return access(file->path, R_OK) == 0;
}

static bool try_build_id(struct debug_file *file) {
    char digits[2 * MAX_BUILD_ID + 1];
    for (size_t i = 0; i < file->build_id_size; i++)
        (void)snprintf(digits + 2 * i, 3, "%02x", file->build_id[i]);
    return file->build_id_size &&
           try_path(file, SYSTEM_FOLDER "/.build-id/%.2s/%s.debug", digits, digits + 2);
}

// The link may have the library's own name.
static bool try_link(struct debug_file *file, const char *library, const char *link) {
    char folder[PATH_MAX];
    if (!*link || !realpath(library, folder))
        return false;
    char *slash = strrchr(folder, '/');
    *slash = '\0';
    return (strcmp(link, slash + 1) != 0 && try_path(file, "%s/%s", folder, link)) ||
           try_path(file, "%s/.debug/%s", folder, link) ||
           try_path(file, SYSTEM_FOLDER "%s/%s", folder, link);
}

bool debug_file_find(const char *library, const struct debug_clues *clues, struct debug_file *file) {
    *file = (struct debug_file){.build_id_size = clues->build_id_size,
                                .checksum = clues->is_within ? 0 : clues->link_checksum};
    memcpy(file->build_id, clues->build_id, clues->build_id_size);
    return clues->is_within ? try_path(file, "%s", library)
                            : try_build_id(file) || try_link(file, library, clues->link);
}

// Files and folders.
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

// Replaces the file in one step: a reader sees all of the old content or all of the new, also after a
// crash of the machine. Nobody who could not read the old file can read the new one.
int file_replace(const char *path, const void *data, size_t size, struct error *error);
// The same, without all of the content in memory. `produce` returns 0 or a negative errno.
typedef int file_producer(FILE *out, const void *context);
int file_replace_by(const char *path, file_producer *produce, const void *context, struct error *error);
// Writes into a file that exists. After a failure, a part may be there.
int file_write_at(const char *path, int64_t offset, const void *data, size_t size, struct error *error);
// Adds to a file that exists.
int file_append(const char *path, const void *data, size_t size);
// Standard input, named "-", is none.
bool input_is_folder(const char *path);
// Makes the folder and those above it, unless they exist.
int folder_make(const char *path, struct error *error);

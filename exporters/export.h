// A profile in the format that a user asks for, by the words of `cuflame export` and of Python's `export`.
#pragma once

#include "error.h"
#include "rendering.h"
#include "view.h"

#include <stdio.h>

enum export_format { EXPORT_FOLDED, EXPORT_JSON, EXPORT_FORMATS };

struct export_request {
    enum export_format format;
    enum metric metric; // METRICS for the one that the profile is read by
    enum view_kind frames;
};

// NULL where the user left it open.
struct export_words {
    const char *format, *metric, *frames;
    const char *path; // its suffix stands in for the format
};

// Returns 0 or -EINVAL.
int export_request_read(struct export_request *request, const struct export_words *words,
                        struct error *error);
// Returns 0 or -ENOMEM; errors of `out` are left in its flag.
int export_write(FILE *out, const struct profile *profile, const struct export_request *request);
// Into memory. The caller frees `rendering->data`.
int export_render(struct rendering *rendering, const struct profile *profile,
                  const struct export_request *request, struct error *error);
// Replaces the file whole or not at all.
int export_replace(const char *path, const struct profile *profile, const struct export_request *request,
                   struct error *error);
// The same, but a device, a pipe or a link is written through.
int export_to_path(const char *path, const struct profile *profile, const struct export_request *request,
                   struct error *error);

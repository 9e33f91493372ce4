// A profile in the format that a user asks for, by the words of `cuflame export` and of Python's `export`.
#pragma once

#include "base/error.h"
#include "base/gzip.h"
#include "base/memory_stream.h"
#include "exporters/page/page_data.h"

#include <stdio.h>

enum export_format {
    EXPORT_FOLDED,
    EXPORT_JSON,
    EXPORT_HTML,
    EXPORT_PPROF,
    EXPORT_SPEEDSCOPE,
    EXPORT_PERFETTO,
    EXPORT_FORMATS
};

struct format_info {
    const char *name, *suffixes, *media_type; // the suffixes are alternatives in a shell pattern
    // Returns 0 or -ENOMEM. NULL for the two formats that need more than a profile.
    int (*write)(FILE *out, const struct profile *profile, const struct reading *reading);
    bool is_binary;
};

extern const struct format_info export_formats[EXPORT_FORMATS];

// Formats other than HTML heed only the page's phase, steps and reading, whose metric may be DEFAULT_METRIC
// for the profile's default, and folded text also its diff.
struct export_request {
    enum export_format format;
    struct page page;
    const struct trace *trace; // Perfetto needs this, and no profile
    const char *other_metric;  // the name of one that only the profile may have, or NULL
};

// NULL where the user left it open.
struct export_words {
    const char *format, *metric, *frames, *group_key;
    const char *path;  // its suffix stands in for the format
    const char *notes; // as a page's
    const char *phase;
    bool reads_source;
};

// The request points into the words. Returns 0 or -EINVAL.
int export_request_read(struct export_request *request, const struct export_words *words,
                        struct error *error);
// Call it next, with the profile that is to be exported. NULL allows only the metrics that cuflame records.
int export_request_find_metric(struct export_request *request, const struct profile *profile,
                               struct error *error);
// Returns 0 or -ENOMEM; errors of `out` are left in its flag.
int export_write(FILE *out, const struct profile *profile, const struct export_request *request);
// Into memory. The caller frees `rendering->data`.
int export_render(struct memory_stream *rendering, const struct profile *profile,
                  const struct export_request *request, struct error *error);
// The same as a file's content, which is gzipped if its name ends in .gz. The caller frees `content->data`.
int export_render_file(struct bytes *content, const char *path, const struct profile *profile,
                       const struct export_request *request, struct error *error);
// Replaces the file whole or not at all.
int export_replace(const char *path, const struct profile *profile, const struct export_request *request,
                   struct error *error);
// The same, but a device, a pipe or a link is written through.
int export_to_path(const char *path, const struct profile *profile, const struct export_request *request,
                   struct error *error);

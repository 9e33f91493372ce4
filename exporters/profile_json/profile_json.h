// The saved profile. docs/formats.md describes the schema.
#pragma once

#include "base/error.h"
#include "base/json/writer.h"
#include "stackmerge/model/profile.h"

#include <stdio.h>

#define PROFILE_JSON_FORMAT "cuflame-profile"

enum { PROFILE_JSON_VERSION = 1, MAX_SENDER = 64 };

// What makes a profile a delta.
struct delta_id {
    char sender[MAX_SENDER + 8]; // zero to its end, so that it can be a table's key; "" if there is none
    int64_t sequence;
};

// Writes only the strings, frames and stacks that some value refers to.
// Returns 0 or -ENOMEM; errors of `out` are left in its flag.
int profile_json_write(FILE *out, const struct profile *profile);
int profile_json_write_delta(FILE *out, const struct profile *profile, const struct delta_id *id);
// Without its frames and stacks, for the viewer, which gets those as a view shows them. Samples keep their
// order.
int profile_json_write_values(FILE *out, const struct profile *profile);
// Adds the text's profile to `into`, which after a failure may hold a part of it. It may be in any encoding
// of encoding.h.
// Returns 0, -ENOMSG for JSON that is no cuflame profile, or another negative errno.
int profile_json_read(struct profile *into, const char *text, size_t size, struct error *error);
// The same for its processes and GPUs alone.
int profile_json_read_sources(struct profile *into, const char *text, size_t size, struct error *error);
// As profile_json_read, and fills `id`, which must be all zero.
int profile_json_read_delta(struct profile *into, struct delta_id *id, const char *text, size_t size,
                            struct error *error);
// The member "losses" alone, which other documents have too.
void profile_json_write_losses(struct json_writer *json, const struct profile *profile);

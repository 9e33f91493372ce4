// Building jansson values with one check at the end instead of one at each step.
#pragma once

#include "stackmerge/model/profile.h"

#include <jansson.h>
#include <stdio.h>

struct json_builder {
    bool failed;
};

// These take over `value`, and return it so that it can be filled. NULL anywhere marks the builder failed.
json_t *json_builder_set(struct json_builder *builder, json_t *object, const char *key, json_t *value);
json_t *json_builder_append(struct json_builder *builder, json_t *array, json_t *value);
// Sets "losses" to the profile's counters.
void json_builder_set_losses(struct json_builder *builder, json_t *object, const struct profile *profile);
// Writes `root` and a newline, and frees it. Returns 0 or -ENOMEM; errors of `out` are left in its flag.
int json_builder_finish(const struct json_builder *builder, json_t *root, FILE *out, size_t flags);

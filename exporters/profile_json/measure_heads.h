// Reading the name, unit and merge rule of each metric, series and loss counter in a file.
#pragma once

#include "base/json/fields.h"
#include "stackmerge/model/profile.h"

// The members of an object of metrics, series or losses.
const struct json_value *measure_heads_find(struct json_fields *fields, const struct json_value *root,
                                            const char *table);
// A newer cuflame may have a measure of a form that this one cannot merge. That is a loss, and no damage.
bool measure_heads_skip(struct profile *profile, enum measure_kind kind, const char *name,
                        const struct json_value *object);
// `object` is NULL for a loss. Sets `*places` if that is not NULL, and the unit has any.
uint32_t measure_heads_read(struct json_fields *fields, struct profile *profile, enum measure_kind kind,
                            const char *name, const struct json_value *object, int *places);

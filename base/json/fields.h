// Reading checked values out of a tree. The first failure is kept, with the place where it happened;
// after it every call returns its lowest allowed value, so a loop needs to look only once a turn.
#pragma once

#include "base/json/tree.h"

struct json_fields {
    int result; // 0, or a negative errno
    struct error *error;
};

struct json_column {
    const struct json_value *array;
    const char *table, *name;
};

// As `length`: any length will do.
#define JSON_ANY_LENGTH SIZE_MAX

__attribute__((format(printf, 2, 3))) void json_fields_fail(struct json_fields *fields, const char *format,
                                                            ...);
// The array `name` in `object`, which messages call `table`.
struct json_column json_fields_column(struct json_fields *fields, const struct json_value *object,
                                      const char *table, const char *name, size_t length);
int64_t json_fields_int_at(struct json_fields *fields, struct json_column column, size_t row, int64_t min,
                           int64_t max);
// An integer from 0 up to, but without, `count`.
size_t json_fields_index_at(struct json_fields *fields, struct json_column column, size_t row, size_t count);
double json_fields_real_at(struct json_fields *fields, struct json_column column, size_t row, double min,
                           double max);
int64_t json_fields_int(struct json_fields *fields, const struct json_value *object, const char *key,
                        int64_t min, int64_t max);
// "" after a failure.
const char *json_fields_string(struct json_fields *fields, const struct json_value *object, const char *key);

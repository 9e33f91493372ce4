#include "base/json/fields.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

void json_fields_fail(struct json_fields *fields, const char *format, ...) {
    if (fields->result < 0)
        return;
    char cause[256];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    fields->result = error_set(fields->error, -EINVAL, "corrupt profile: %s", cause);
}

struct json_column json_fields_column(struct json_fields *fields, const struct json_value *object,
                                      const char *table, const char *name, size_t length) {
    const struct json_value *array = json_tree_member(object, name);
    if (!json_tree_is(array, IS_ARRAY))
        json_fields_fail(fields, "%s.%s is missing or no array", table, name);
    else if (length != JSON_ANY_LENGTH && json_tree_length(array) != length)
        json_fields_fail(fields, "%s.%s has %zu entries, not %zu", table, name, json_tree_length(array),
                         length);
    return (struct json_column){array, table, name};
}

// Tools that know only doubles write 1000 as 1000.0 or 1e3.
static bool read_integer(const struct json_value *value, int64_t min, int64_t max, int64_t *integer) {
    if (json_tree_is(value, IS_INTEGER))
        *integer = value->integer;
    else if (json_tree_is(value, IS_REAL) && value->real > -0x1p63 && value->real < 0x1p63 &&
             (double)(int64_t)value->real == value->real)
        *integer = (int64_t)value->real;
    else
        return false;
    return *integer >= min && *integer <= max;
}

int64_t json_fields_int_at(struct json_fields *fields, struct json_column column, size_t row, int64_t min,
                           int64_t max) {
    int64_t integer = 0;
    if (!read_integer(json_tree_item(column.array, row), min, max, &integer))
        json_fields_fail(fields, "%s.%s[%zu] is not a whole number from %" PRId64 " to %" PRId64,
                         column.table, column.name, row, min, max);
    return fields->result < 0 ? min : integer;
}

size_t json_fields_index_at(struct json_fields *fields, struct json_column column, size_t row, size_t count) {
    return (size_t)json_fields_int_at(fields, column, row, 0, (int64_t)count - 1);
}

double json_fields_real_at(struct json_fields *fields, struct json_column column, size_t row, double min,
                           double max) {
    const struct json_value *value = json_tree_item(column.array, row);
    double number = json_tree_is(value, IS_INTEGER) ? (double)value->integer
                    : json_tree_is(value, IS_REAL)  ? value->real
                                                    : NAN;
    if (!(number >= min && number <= max))
        json_fields_fail(fields, "%s.%s[%zu] is not a number from %g to %g", column.table, column.name, row,
                         min, max);
    return fields->result < 0 ? min : number;
}

int64_t json_fields_int(struct json_fields *fields, const struct json_value *object, const char *key,
                        int64_t min, int64_t max) {
    int64_t integer = 0;
    if (!read_integer(json_tree_member(object, key), min, max, &integer))
        json_fields_fail(fields, "\"%s\" is not a whole number from %" PRId64 " to %" PRId64, key, min, max);
    return fields->result < 0 ? min : integer;
}

const char *json_fields_string(struct json_fields *fields, const struct json_value *object, const char *key) {
    const char *text = json_tree_string(json_tree_member(object, key));
    if (!text)
        json_fields_fail(fields, "\"%s\" is missing or no string", key);
    return text && fields->result == 0 ? text : "";
}

// JSON text as a tree. A profile is mostly columns of integers, and jansson allocates each, which would
// be most of a merge's time. Escapes in strings, and reals, are still jansson's to read.
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum json_kind { IS_NULL, IS_FALSE, IS_TRUE, IS_INTEGER, IS_REAL, IS_STRING, IS_ARRAY, IS_OBJECT };

struct json_value {
    enum json_kind kind;
    uint32_t count; // of `items`
    union {
        int64_t integer;
        double real;
        const char *string;             // valid UTF-8
        const struct json_value *items; // an object's are key, value, key, value, in the order of the keys
    };
};

struct json_tree {
    struct json_value root;
    char *text;
    struct json_block *blocks;
};

// Refuses what the standard does, and also a key that stands twice and U+0000. It passes over a byte order
// mark, and takes an integer beyond 64 bits for a real.
// Returns 0, -EINVAL or -ENOMEM; call json_tree_free after any.
int json_tree_read(struct json_tree *tree, const char *text, size_t size, struct error *error);
// The same, but it stops once the outermost object has each of the keys. What follows is not checked.
int json_tree_read_until(struct json_tree *tree, const char *text, size_t size, const char *const *keys,
                         size_t count, struct error *error);
void json_tree_free(struct json_tree *tree);

// These take NULL, and a value of another kind, and then give NULL or 0.
const struct json_value *json_tree_member(const struct json_value *object, const char *key);
const char *json_tree_string(const struct json_value *string);

static inline size_t json_tree_length(const struct json_value *array) {
    return array && array->kind == IS_ARRAY ? array->count : 0;
}

static inline const struct json_value *json_tree_item(const struct json_value *array, size_t index) {
    return index < json_tree_length(array) ? &array->items[index] : NULL;
}

// An object's keys, in order. NULL past the last.
static inline const char *json_tree_key(const struct json_value *object, size_t index) {
    return object && object->kind == IS_OBJECT && index < object->count / 2 ? object->items[2 * index].string
                                                                            : NULL;
}

static inline bool json_tree_is(const struct json_value *value, enum json_kind kind) {
    return value && value->kind == kind;
}

// A field of one of CPython's objects, by its offset.
#pragma once

#include <stddef.h>
#include <stdint.h>

static inline const char *pointer_at(const char *object, size_t offset) {
    return *(const char *const *)(object + offset);
}

static inline int64_t long_at(const char *object, size_t offset) {
    return *(const int64_t *)(object + offset);
}

static inline int32_t int_at(const char *object, size_t offset) {
    return *(const int32_t *)(object + offset);
}

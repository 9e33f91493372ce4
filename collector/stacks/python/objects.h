// CPython's objects, read without the GIL while other threads may change or free them. Everything is copied
// through peek.h, so what cannot be read is NULL, 0 or false, and NULL as an argument gives that again.
#pragma once

#include "collector/host/peek.h"
#include "collector/stacks/python/layout.h"

enum { MAX_PYTHON_TEXT = 1 << 15, MAX_CLASS_NAME = 100, RECENT_KEYS = 16 };

// All zero at first. Each look at some objects starts with python_reader_begin.
struct python_reader {
    const struct python_layout *layout;
    const char *recent_keys[RECENT_KEYS]; // those that were found last are tried first
    size_t found_count;
    struct peek_cache cache;
    _Alignas(8) char copy[MAX_PYTHON_TEXT];
};

struct python_item {
    const char *key, *value;
};

// Copies a str into `size` bytes, if it fits.
bool python_peek_text(const struct python_layout *layout, char *into, size_t size, const char *object);

void python_reader_begin(struct python_reader *reader, const struct python_layout *layout);
const char *python_read_type(struct python_reader *reader, const char *object);
bool python_read_class_name(struct python_reader *reader, const char *object, char name[MAX_CLASS_NAME]);
// A local variable's value, from what its frame holds: that, or a cell.
const char *python_read_variable(struct python_reader *reader, const char *held);
// A str as UTF-8, and as much as fits.
bool python_read_text(struct python_reader *reader, const char *object, char *text, size_t size);
// An int from 0 to 2^30.
uint32_t python_read_number(struct python_reader *reader, const char *object);
// Of a list or a tuple.
size_t python_read_length(struct python_reader *reader, const char *sequence);
const char *python_read_list(struct python_reader *reader, const char *list, size_t index);
const char *python_read_tuple(struct python_reader *reader, const char *tuple, size_t index);
// A dict's items, which the caller frees.
struct python_item *python_read_items(struct python_reader *reader, const char *dict, size_t *count);
const char *python_read_item(struct python_reader *reader, const char *dict, const char *key);
// From the object's own __dict__, if it has been given one.
const char *python_read_attribute(struct python_reader *reader, const char *object, const char *name);
// The function, if it is the class's own and is written in C.
const char *python_read_static_method(struct python_reader *reader, const char *class, const char *name);

#include "collector/stacks/python/objects.h"

#include "collector/stacks/python/frames.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { TEXT_IS_COMPACT = 8, MAX_ITEMS = 1 << 16, WORD = sizeof(void *) };

// These follow an object's type, in every version.
enum { SIZE_FIELD = WORD, FIRST_FIELD = 2 * WORD };

bool python_peek_text(const struct python_layout *layout, char *into, size_t size, const char *object) {
    if (!peek(into, object, layout->text_ascii_data) ||
        !((uint32_t)int_at(into, layout->text_state) >> layout->text_kind_bit & TEXT_IS_COMPACT))
        return false;
    struct python_text text = python_text_of(layout, into);
    size_t header = (size_t)(text.data - into);
    size_t done = layout->text_ascii_data;
    return text.width && text.length < (size - header) / text.width &&
           peek(into + done, object + done, header - done + text.length * text.width);
}

void python_reader_begin(struct python_reader *reader, const struct python_layout *layout) {
    reader->layout = layout;
    memset((void *)reader->cache.addresses, 0, sizeof reader->cache.addresses);
}

static uint64_t word_at(struct python_reader *reader, const char *object, ptrdiff_t offset) {
    uint64_t word = 0;
    return object && peek_cached(&reader->cache, &word, (const char *)((uintptr_t)object + (uintptr_t)offset),
                                 sizeof word)
               ? word
               : 0;
}

static const char *field_at(struct python_reader *reader, const char *object, ptrdiff_t offset) {
    return (const char *)word_at(reader, object, offset);
}

const char *python_read_type(struct python_reader *reader, const char *object) {
    return field_at(reader, object, reader->layout->object_type);
}

static uint64_t type_flags(struct python_reader *reader, const char *object) {
    return word_at(reader, python_read_type(reader, object), reader->layout->type_flags);
}

bool python_read_class_name(struct python_reader *reader, const char *object, char name[MAX_CLASS_NAME]) {
    const char *text =
        field_at(reader, python_read_type(reader, object), reader->layout->object_type + FIRST_FIELD);
    size_t length = 0;
    while (text && length < MAX_CLASS_NAME - 1 &&
           peek_cached(&reader->cache, name + length, text + length, 1) && name[length])
        length++;
    name[length] = '\0';
    return length > 0;
}

static bool has_class(struct python_reader *reader, const char *object, const char *wanted) {
    char class[MAX_CLASS_NAME];
    return python_read_class_name(reader, object, class) && strcmp(class, wanted) == 0;
}

const char *python_read_variable(struct python_reader *reader, const char *held) {
    return has_class(reader, held, "cell") ? field_at(reader, held, reader->layout->object_type + WORD)
                                           : held;
}

const char *python_read_static_method(struct python_reader *reader, const char *class, const char *name) {
    const char *method = python_read_attribute(reader, class, name);
    const char *function = has_class(reader, method, "staticmethod")
                               ? field_at(reader, method, reader->layout->object_type + WORD)
                               : NULL;
    return has_class(reader, function, "builtin_function_or_method") ? function : NULL;
}

bool python_read_text(struct python_reader *reader, const char *object, char *text, size_t size) {
    if (!(type_flags(reader, object) & TYPE_IS_TEXT) ||
        !python_peek_text(reader->layout, reader->copy, sizeof reader->copy, object))
        return false;
    python_text_copy(reader->layout, reader->copy, text, size);
    return true;
}

uint32_t python_read_number(struct python_reader *reader, const char *object) {
    return (uint32_t)word_at(reader, object, reader->layout->object_type + FIRST_FIELD);
}

size_t python_read_length(struct python_reader *reader, const char *sequence) {
    return word_at(reader, sequence, reader->layout->object_type + SIZE_FIELD);
}

const char *python_read_list(struct python_reader *reader, const char *list, size_t index) {
    if (!(type_flags(reader, list) & TYPE_IS_LIST) || index >= python_read_length(reader, list))
        return NULL;
    return field_at(reader, field_at(reader, list, reader->layout->object_type + FIRST_FIELD),
                    (ptrdiff_t)(index * WORD));
}

const char *python_read_tuple(struct python_reader *reader, const char *tuple, size_t index) {
    if (!(type_flags(reader, tuple) & TYPE_IS_TUPLE) || index >= python_read_length(reader, tuple))
        return NULL;
    return field_at(reader, tuple, (ptrdiff_t)(reader->layout->tuple_items + index * WORD));
}

// The entries follow the indices. Each is a key and a value, after a hash unless all keys are text.
static const char *find_entries(struct python_reader *reader, const char *keys, size_t *words) {
    enum { MOST_INDEX_BITS = 24, FIRST_WITH_KINDS = 11 };
    uint64_t size = word_at(reader, keys, KEYS_SIZE);
    size_t index_bytes = size * (size <= INT8_MAX + 1 ? 1 : size <= INT16_MAX + 1 ? 2 : 4);
    *words = 3;
    if (reader->layout->minor >= FIRST_WITH_KINDS) {
        index_bytes =
            (size_t)1 << (size >> CHAR_BIT * (KEYS_INDEX_BITS - KEYS_SIZE) & UINT8_MAX) % MOST_INDEX_BITS;
        *words -= (size >> CHAR_BIT * (KEYS_KIND - KEYS_SIZE) & UINT8_MAX) != 0;
    }
    return (const char *)((uintptr_t)keys + reader->layout->keys_indices + index_bytes);
}

struct python_item *python_read_items(struct python_reader *reader, const char *dict, size_t *count) {
    const struct python_layout *layout = reader->layout;
    const char *keys =
        type_flags(reader, dict) & TYPE_IS_DICT ? field_at(reader, dict, layout->dict_keys) : NULL;
    const char *values = field_at(reader, dict, layout->dict_keys + WORD); // if it shares its keys
    size_t entry_count = word_at(reader, keys, layout->keys_count);
    struct python_item *items =
        entry_count && entry_count <= MAX_ITEMS ? malloc(entry_count * sizeof *items) : NULL;
    size_t words;
    const char *entry = find_entries(reader, keys, &words);
    *count = 0;
    for (size_t i = 0; items && i < entry_count; i++) {
        ptrdiff_t end = (ptrdiff_t)((i + 1) * words * WORD);
        items[*count] = (struct python_item){
            field_at(reader, entry, end - FIRST_FIELD),
            values ? field_at(reader, values, (ptrdiff_t)(layout->values_items + i * WORD))
                   : field_at(reader, entry, end - WORD)};
        *count += items[*count].key && items[*count].value;
    }
    return items;
}

static bool text_equals(struct python_reader *reader, const char *object, const char *wanted) {
    char text[PATH_MAX];
    return word_at(reader, object, reader->layout->text_length) <= strlen(wanted) &&
           python_read_text(reader, object, text, sizeof text) && strcmp(text, wanted) == 0;
}

static bool is_recent(const struct python_reader *reader, const char *key) {
    for (size_t i = 0; i < RECENT_KEYS; i++)
        if (reader->recent_keys[i] == key)
            return true;
    return false;
}

const char *python_read_item(struct python_reader *reader, const char *dict, const char *key) {
    size_t count;
    struct python_item *items = python_read_items(reader, dict, &count);
    size_t at = count;
    while (at && !(is_recent(reader, items[at - 1].key) && text_equals(reader, items[at - 1].key, key)))
        at--;
    if (!at) {
        for (at = count; at && !text_equals(reader, items[at - 1].key, key);)
            at--;
        if (at)
            reader->recent_keys[reader->found_count++ % RECENT_KEYS] = items[at - 1].key;
    }
    const char *value = at ? items[at - 1].value : NULL;
    free(items);
    return value;
}

const char *python_read_attribute(struct python_reader *reader, const char *object, const char *name) {
    const struct python_layout *layout = reader->layout;
    ptrdiff_t offset =
        layout->managed_dict && type_flags(reader, object) & TYPE_HAS_MANAGED_DICT
            ? -layout->managed_dict
            : (ptrdiff_t)word_at(reader, python_read_type(reader, object), layout->type_dict_offset);
    const char *dict = offset ? field_at(reader, object, offset) : NULL;
    // In 3.12 the lowest bit marks values that have no dict yet.
    return (uintptr_t)dict % 2 ? NULL : python_read_item(reader, dict, name);
}

#include "collector/stacks/python/frames.h"

#include "base/utf8.h"
#include "collector/stacks/python/line_table.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LOCALS "<locals>."

enum { CODE_UNIT = 2, MAX_NAMED_FILES = 20000 };

// These are never freed, so readers need no lock.
struct named_file {
    const struct named_file *older;
    char name[32], path[];
};

static const struct named_file *_Atomic newest_named;

void python_name_file(const char *path, const char *name) {
    static atomic_int count;
    struct named_file *file = ++count <= MAX_NAMED_FILES ? malloc(sizeof *file + strlen(path) + 1) : NULL;
    if (!file)
        return;
    (void)snprintf(file->name, sizeof file->name, "%s", name);
    memcpy(file->path, path, strlen(path) + 1);
    file->older = newest_named;
    while (!atomic_compare_exchange_weak(&newest_named, &file->older, file))
        continue;
}

static const char *name_of_file(const char *path) {
    for (const struct named_file *file = newest_named; file; file = file->older)
        if (strcmp(file->path, path) == 0)
            return file->name;
    return path;
}

struct python_text python_text_of(const struct python_layout *layout, const char *object) {
    uint32_t state = (uint32_t)int_at(object, layout->text_state) >> layout->text_kind_bit;
    bool compact = state & 8;
    bool ascii = state & 16;
    const char *data = compact ? object + (ascii ? layout->text_ascii_data : layout->text_data)
                               : pointer_at(object, layout->text_data);
    return (struct python_text){data, data ? (size_t)long_at(object, layout->text_length) : 0, state & 7};
}

void python_text_copy(const struct python_layout *layout, const char *object, char *out, size_t size) {
    struct python_text text = python_text_of(layout, object);
    size_t length = 0;
    for (size_t i = 0; i < text.length && length + UTF8_MAX_BYTES < size; i++) {
        uint32_t code = ((const uint8_t *)text.data)[i];
        if (text.width == 2)
            code = ((const uint16_t *)text.data)[i];
        else if (text.width == 4)
            code = ((const uint32_t *)text.data)[i];
        length += utf8_write(code ? code : UTF8_REPLACEMENT, out + length);
    }
    out[length] = '\0';
}

// The array starts with its length.
size_t python_frame_copy_offset(const struct python_layout *layout, const char *frame) {
    int32_t copy = layout->code_copies ? int_at(frame, layout->frame_copy_index) : 0;
    return copy > 0 ? (1 + (size_t)copy) * sizeof(void *) : 0;
}

int64_t python_frame_instruction(const struct python_layout *layout, const char *frame, const char *first) {
    if (!layout->code_instructions)
        return int_at(frame, layout->frame_instruction);
    return (int64_t)((uintptr_t)pointer_at(frame, layout->frame_instruction) - (uintptr_t)first) / CODE_UNIT;
}

// Of a qualified name only the class is kept, not the functions around it.
struct frame python_frame_named(const char *function, const char *file, uint32_t line) {
    for (const char *inner; (inner = strstr(function, LOCALS));)
        function = inner + strlen(LOCALS);
    return (struct frame){function, name_of_file(file), line, .kind = FRAME_PYTHON};
}

bool python_frame_describe(const struct python_layout *layout, const char *raw, int64_t instruction,
                           struct python_code code, struct runtime_names *names, struct frame *frame) {
    if (layout->code_first_traceable && raw[layout->frame_owner] != OWNED_BY_GENERATOR &&
        instruction < int_at(code.object, layout->code_first_traceable))
        return false;
    python_text_copy(layout, code.name, names->function, sizeof names->function);
    python_text_copy(layout, code.file, names->file, sizeof names->file);
    uint32_t line = (layout->code_instructions ? line_table_find : line_table_find_310)(
        (const uint8_t *)code.line_table + layout->bytes_data,
        (size_t)long_at(code.line_table, layout->bytes_size), int_at(code.object, layout->code_first_line),
        instruction);
    *frame = python_frame_named(names->function, names->file, line);
    // Where the first traceable instruction is not known, having no line gives a shim away.
    return line || layout->code_first_traceable || !layout->code_instructions;
}

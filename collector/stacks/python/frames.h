// From one of CPython's frames to its function, file and line. The objects may be the real ones, or copies.
#pragma once

#include "collector/stacks/python/fields.h"
#include "collector/stacks/python/layout.h"
#include "collector/stacks/runtime.h"

struct python_text {
    const char *data;
    size_t length, width; // in characters; in bytes a character
};

// A code object, and those that it points to.
struct python_code {
    const char *object, *name, *file, *line_table;
};

// For a str.
struct python_text python_text_of(const struct python_layout *layout, const char *object);
// As UTF-8, and as much as fits.
void python_text_copy(const struct python_layout *layout, const char *object, char *out, size_t size);
// A free-threaded thread may run its own copy of the instructions. Returns where the code's array of copies
// points to that, or 0 if the frame runs the original.
size_t python_frame_copy_offset(const struct python_layout *layout, const char *frame);
// `first` is the address of the first instruction.
int64_t python_frame_instruction(const struct python_layout *layout, const char *frame, const char *first);
// As a runtime's describe.
bool python_frame_describe(const struct python_layout *layout, const char *raw, int64_t instruction,
                           struct python_code code, struct runtime_names *names, struct frame *frame);

// The frame for a line of a traceback, named as a running one would be. It points into `function`.
struct frame python_frame_named(const char *function, const char *file, uint32_t line);

// From now on frames of the file at `path` have this name for it, as a notebook's cell does. Both are copied.
void python_name_file(const char *path, const char *name);

static inline const char *python_frame_field(const char *frame, size_t offset) {
    enum { TAG_BITS = 3 };
    const char *tagged = pointer_at(frame, offset);
    return tagged ? tagged - ((uintptr_t)tagged & TAG_BITS) : NULL;
}

// It may be another kind of object.
static inline const char *python_frame_code(const struct python_layout *layout, const char *frame) {
    return python_frame_field(frame, layout->frame_code);
}

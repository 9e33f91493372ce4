#include "collector/stacks/python/python.h"

#include "base/hash.h"
#include "base/utf8.h"
#include "collector/host/warn.h"
#include "collector/stacks/python/context.h"
#include "collector/stacks/python/fields.h"
#include "collector/stacks/python/finalization_guard.h"
#include "collector/stacks/python/layout.h"
#include "collector/stacks/python/line_table.h"
#include "collector/stacks/python/task.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { OWNED_BY_GENERATOR = 1, CODE_TAG_BITS = 3, FINGERPRINT_END_BYTES = 64, CODE_UNIT = 2 };

static atomic_bool warned;
static const struct python_layout *_Atomic found_layout;
static const char *(*this_thread_state)(void);
static const char *code_type;

static bool python_find(void) {
    if (atomic_load(&found_layout) || atomic_load(&warned))
        return atomic_load(&found_layout);
    const char *(*get_version)(void) = dlsym(RTLD_DEFAULT, "Py_GetVersion");
    if (!get_version) {
        dlerror(); // the program's next dlerror must not return our error
        return false;
    }
    // Several threads may run this at once. Each writes the same, and none waits for another that may need
    // the loader's lock.
    const char *version = get_version();
    __atomic_store_n(&this_thread_state, dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState"),
                     __ATOMIC_RELAXED);
    __atomic_store_n(&code_type, dlsym(RTLD_DEFAULT, "PyCode_Type"), __ATOMIC_RELAXED);
    const struct python_layout *layout = python_layout_for(version);
    if (layout && this_thread_state && code_type && finalization_guard_init()) {
        python_task_init();
        atomic_store(&found_layout, layout);
    } else if (!atomic_exchange(&warned, true))
        warn_user("no Python frames: cuflame reads CPython " PYTHON_VERSIONS ", and this is %.*s",
                  (int)strcspn(version, " "), version);
    return atomic_load(&found_layout);
}

struct text {
    const char *data;
    size_t length, width; // in characters; in bytes a character
};

static struct text text_of(const struct python_layout *layout, const char *object) {
    uint32_t state = (uint32_t)int_at(object, layout->text_state) >> layout->text_kind_bit;
    bool compact = state & 8;
    bool ascii = state & 16;
    const char *data = compact ? object + (ascii ? layout->text_ascii_data : layout->text_data)
                               : pointer_at(object, layout->text_data);
    return (struct text){data, data ? (size_t)long_at(object, layout->text_length) : 0, state & 7};
}

static uint64_t hash_text(const struct python_layout *layout, uint64_t hash, const char *object) {
    int64_t cached = long_at(object, layout->text_hash);
    if (cached != -1)
        return hash_mix(hash, (uint64_t)cached);
    struct text text = text_of(layout, object);
    return hash_bytes(hash, text.data, text.length * text.width);
}

// The address of a code object says nothing, since the next one is likely to get it. Where there is no
// version number, its names and both ends of its line table stand for it.
static uint64_t hash_code(const struct python_layout *layout, const char *code) {
    uint32_t version = layout->code_version ? (uint32_t)int_at(code, layout->code_version) : 0;
    if (version)
        return hash_mix((uintptr_t)code, version);
    const char *table = pointer_at(code, layout->code_line_table);
    size_t size = (size_t)long_at(table, layout->bytes_size);
    size_t head = size < FINGERPRINT_END_BYTES ? size : FINGERPRINT_END_BYTES;
    size_t tail = size - head < FINGERPRINT_END_BYTES ? size - head : FINGERPRINT_END_BYTES;
    uint64_t names = hash_mix((uintptr_t)code, size << 32 | (uint32_t)int_at(code, layout->code_first_line));
    names = hash_text(layout, names, pointer_at(code, layout->code_name));
    names = hash_text(layout, names, pointer_at(code, layout->code_file));
    uint64_t lines = hash_bytes(0, table + layout->bytes_data, head);
    return hash_mix(hash_mix(names, lines), hash_bytes(0, table + layout->bytes_data + size - tail, tail));
}

static const char *code_of(const struct python_layout *layout, const char *frame) {
    const char *tagged = pointer_at(frame, layout->frame_code);
    const char *code = tagged ? tagged - ((uintptr_t)tagged & CODE_TAG_BITS) : NULL;
    return code && pointer_at(code, layout->object_type) == code_type ? code : NULL;
}

static void mark_entry(struct runtime_stack *stack, const char *marker) {
    if (stack->frame_count && !stack->frames[stack->frame_count - 1].entry) {
        stack->frames[stack->frame_count - 1].entry = (uintptr_t)marker;
        stack->hash += 1;
    }
}

// Each call into the interpreter leaves a marker on the C stack: a "cframe" up to 3.11, then a shim frame.
static void walk(const struct python_layout *layout, const char *thread, struct runtime_stack *stack) {
    const char *cframe = layout->thread_cframe ? pointer_at(thread, layout->thread_cframe) : NULL;
    const char *frame = NULL;
    if (layout->thread_frame)
        frame = pointer_at(thread, layout->thread_frame);
    else if (cframe)
        frame = pointer_at(cframe, layout->cframe_frame);
    for (; frame; frame = pointer_at(frame, layout->frame_previous)) {
        if (layout->first_shim_owner && frame[layout->frame_owner] >= layout->first_shim_owner) {
            mark_entry(stack, frame);
            continue;
        }
        if (stack->frame_count == MAX_RUNTIME_FRAMES) {
            stack->truncated = true;
            stack->hash += 2;
            return;
        }
        const char *code = code_of(layout, frame);
        if (code) {
            int64_t place = layout->code_instructions ? long_at(frame, layout->frame_instruction)
                                                      : int_at(frame, layout->frame_instruction);
            stack->hash = hash_mix(stack->hash, hash_mix(hash_code(layout, code), (uint64_t)place));
            stack->frames[stack->frame_count++] = (struct runtime_frame){frame, 0};
        }
        if (!layout->first_shim_owner && cframe &&
            (!layout->frame_is_entry || frame[layout->frame_is_entry])) {
            mark_entry(stack, cframe);
            cframe = pointer_at(cframe, layout->cframe_previous);
        }
    }
}

static void python_begin(struct runtime_stack *stack) {
    const struct python_layout *layout = atomic_load_explicit(&found_layout, memory_order_acquire);
    stack->frame_count = 0;
    stack->labels = NULL;
    stack->entered = finalization_guard_enter(stack);
    stack->truncated = !stack->entered;
    stack->hash = stack->truncated;
    const char *thread = stack->entered ? this_thread_state() : NULL;
    if (thread) {
        finalization_guard_arm();
        walk(layout, thread, stack);
        stack->labels = python_context_labels(layout, thread, &stack->label_text_size);
        python_task_read(layout, thread, &stack->task);
    } else {
        stack->task = (struct task){0};
    }
}

static void python_find_task(struct runtime_stack *stack) {
    const struct python_layout *layout = atomic_load_explicit(&found_layout, memory_order_acquire);
    stack->task = (struct task){0};
    if (!finalization_guard_enter(stack))
        return;
    const char *thread = this_thread_state();
    if (thread)
        python_task_read(layout, thread, &stack->task);
    finalization_guard_leave(stack);
}

static void python_end(struct runtime_stack *stack) {
    if (stack->entered)
        finalization_guard_leave(stack);
}

static void copy_text(const struct python_layout *layout, const char *object, char *out, size_t size) {
    struct text text = text_of(layout, object);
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

static int64_t instruction_of(const struct python_layout *layout, const char *frame, const char *code) {
    if (!layout->code_instructions)
        return int_at(frame, layout->frame_instruction);
    intptr_t first = (intptr_t)(code + layout->code_instructions);
    // A free-threaded thread may run its own copy of the instructions. The copies' array starts with its
    // length.
    int32_t copy = layout->code_copies ? int_at(frame, layout->frame_copy_index) : 0;
    if (copy > 0)
        first = long_at(pointer_at(code, layout->code_copies), (1 + (size_t)copy) * sizeof(void *));
    return (long_at(frame, layout->frame_instruction) - first) / CODE_UNIT;
}

static bool python_describe(const struct runtime_frame *from, struct runtime_names *names,
                            struct frame *frame) {
    const struct python_layout *layout = atomic_load(&found_layout);
    const char *code = code_of(layout, from->raw);
    int64_t instruction = instruction_of(layout, from->raw, code);
    if (layout->code_first_traceable && from->raw[layout->frame_owner] != OWNED_BY_GENERATOR &&
        instruction < int_at(code, layout->code_first_traceable))
        return false;
    copy_text(layout, pointer_at(code, layout->code_name), names->function, sizeof names->function);
    copy_text(layout, pointer_at(code, layout->code_file), names->file, sizeof names->file);
    const char *table = pointer_at(code, layout->code_line_table);
    uint32_t line = (layout->code_instructions ? line_table_find : line_table_find_310)(
        (const uint8_t *)table + layout->bytes_data, (size_t)long_at(table, layout->bytes_size),
        int_at(code, layout->code_first_line), instruction);
    *frame = (struct frame){names->function, names->file, line, FRAME_PYTHON};
    return true;
}

const struct runtime python_runtime = {HOOK_PYTHON, "libpython3",    python_find,      python_begin,
                                       python_end,  python_describe, python_find_task, python_task_pass_on};

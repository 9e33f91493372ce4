#include "collector/stacks/python/python.h"

#include "base/hash.h"
#include "collector/host/warn.h"
#include "collector/stacks/python/context.h"
#include "collector/stacks/python/debug_offsets.h"
#include "collector/stacks/python/fields.h"
#include "collector/stacks/python/finalization_guard.h"
#include "collector/stacks/python/frames.h"
#include "collector/stacks/python/layout.h"
#include "collector/stacks/python/task.h"
#include "collector/stacks/python/threads.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { FINGERPRINT_END_BYTES = 64 };

static atomic_bool warned;
static const struct python_layout *_Atomic found_layout;
static const char *(*this_thread_state)(void);
static const char *code_type;

// Each thread that asks has a copy of its own, which is never freed.
static const struct python_layout *find_layout(const char *version) {
    if (!python_is_later(version))
        return python_layout_for(version);
    struct python_layout *layout = malloc(sizeof *layout);
    bool is_found = layout && python_layout_from_debug_offsets(layout);
    dlerror();
    if (is_found)
        return layout;
    free(layout);
    return NULL;
}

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
    const struct python_layout *layout = find_layout(version);
    if (layout && this_thread_state && code_type && finalization_guard_init()) {
        python_task_init();
        python_threads_init(layout, code_type);
        atomic_store(&found_layout, layout);
    } else if (!atomic_exchange(&warned, true))
        warn_user("no Python frames: cuflame reads CPython " PYTHON_VERSIONS ", and this is %.*s",
                  (int)strcspn(version, " "), version);
    return atomic_load(&found_layout);
}

const struct python_layout *python_found_layout(void) {
    const struct python_layout *layout = atomic_load_explicit(&found_layout, memory_order_acquire);
    return layout && layout->dict_keys ? layout : NULL;
}

static uint64_t hash_text(const struct python_layout *layout, uint64_t hash, const char *object) {
    int64_t cached = long_at(object, layout->text_hash);
    if (cached != -1)
        return hash_mix(hash, (uint64_t)cached);
    struct python_text text = python_text_of(layout, object);
    return hash_bytes(hash, text.data, text.length * text.width);
}

// Its names and both ends of its line table stand for it.
__attribute__((noinline)) static uint64_t hash_code(const struct python_layout *layout, const char *code) {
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
    const char *code = python_frame_code(layout, frame);
    return code && pointer_at(code, layout->object_type) == code_type ? code : NULL;
}

// The address of a code object says nothing, since the next one is likely to get it. Its version number does.
static uint64_t word_for(const struct python_layout *layout, const char *frame, const char *code) {
    uint64_t place = layout->code_instructions ? (uint64_t)long_at(frame, layout->frame_instruction)
                                               : (uint64_t)int_at(frame, layout->frame_instruction);
    uint64_t version = layout->code_version ? (uint32_t)int_at(code, layout->code_version) : 0;
    return version ? version << 32 | (uint32_t)place : hash_mix(hash_code(layout, code), place);
}

// Returns 1 if it has marked one.
static uint64_t mark_entry(struct runtime_frame *frames, size_t count, const char *marker) {
    if (!count || frames[count - 1].entry)
        return 0;
    frames[count - 1].entry = (uintptr_t)marker;
    return 1;
}

// Each call into the interpreter leaves a marker on the C stack: a "cframe" up to 3.11, then a shim frame.
// The hash and the count are locals, or each frame would wait for them to come back from memory.
static void walk(const struct python_layout *restrict layout, const char *thread,
                 struct runtime_stack *stack) {
    const char *cframe = layout->thread_cframe ? pointer_at(thread, layout->thread_cframe) : NULL;
    const char *frame = NULL;
    if (layout->thread_frame)
        frame = pointer_at(thread, layout->thread_frame);
    else if (cframe)
        frame = pointer_at(cframe, layout->cframe_frame);
    uint64_t hash = 0;
    size_t count = 0;
    for (; frame; frame = pointer_at(frame, layout->frame_previous)) {
        if (layout->first_shim_owner && frame[layout->frame_owner] >= layout->first_shim_owner) {
            hash += mark_entry(stack->frames, count, frame);
            continue;
        }
        if (count == MAX_RUNTIME_FRAMES)
            break;
        const char *code = code_of(layout, frame);
        if (code) {
            hash = hash_mix(hash, word_for(layout, frame, code));
            stack->frames[count++] = (struct runtime_frame){.raw = frame};
        }
        if (!layout->first_shim_owner && cframe &&
            (!layout->frame_is_entry || frame[layout->frame_is_entry])) {
            hash += mark_entry(stack->frames, count, cframe);
            cframe = pointer_at(cframe, layout->cframe_previous);
        }
    }
    stack->truncated = frame != NULL;
    stack->hash = hash + (frame ? 2 : 0);
    stack->frame_count = count;
}

static void python_begin(struct runtime_stack *stack) {
    const struct python_layout *layout = atomic_load_explicit(&found_layout, memory_order_acquire);
    stack->frame_count = 0;
    stack->labels = NULL;
    stack->entered = finalization_guard_enter(stack);
    stack->truncated = !stack->entered;
    stack->hash = stack->truncated;
    const char *thread = stack->entered ? this_thread_state() : NULL;
    atomic_store_explicit(&stack->thread, thread, memory_order_relaxed);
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

static bool python_describe(const struct runtime_frame *from, struct runtime_names *names,
                            struct frame *frame) {
    const struct python_layout *layout = atomic_load(&found_layout);
    const char *code = code_of(layout, from->raw);
    size_t copy = python_frame_copy_offset(layout, from->raw);
    const char *first =
        copy ? pointer_at(pointer_at(code, layout->code_copies), copy) : code + layout->code_instructions;
    struct python_code parts = {code, pointer_at(code, layout->code_name),
                                pointer_at(code, layout->code_file),
                                pointer_at(code, layout->code_line_table)};
    return python_frame_describe(layout, from->raw, python_frame_instruction(layout, from->raw, first), parts,
                                 names, frame);
}

const struct runtime python_runtime = {
    HOOK_PYTHON,      "libpython3",        python_find,
    python_begin,     python_end,          python_describe,
    python_find_task, python_task_pass_on, .sample = python_threads_sample};

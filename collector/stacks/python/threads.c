#include "collector/stacks/python/threads.h"

#include "base/hash.h"
#include "collector/host/peek.h"
#include "collector/stacks/id_cache.h"
#include "collector/stacks/python/finalization_guard.h"
#include "collector/stacks/python/frames.h"
#include "collector/stacks/python/objects.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>

// The first three hold all the fields that are read, in every version that has a row.
enum {
    THREAD_BYTES = 80,
    FRAME_BYTES = 104,
    CODE_BYTES = 232,
    MAX_TEXT_BYTES = 4096,
    MAX_TABLE_BYTES = 1 << 18
};
enum { MAX_LISTED_THREADS = 1024, MAX_KNOWN_FRAMES = 1 << 16 };

#define HIDDEN (NO_ID - 1)

static const struct python_layout *_Atomic known_layout;
static const char *_Atomic known_code_type;
static void *(*_Atomic main_interpreter)(void);
static const char *(*_Atomic newest_thread)(void *interpreter);

// Pages that are not used cost no memory.
static struct {
    struct peek_cache cache;
    _Alignas(8) char frames[MAX_RUNTIME_FRAMES][FRAME_BYTES], codes[MAX_RUNTIME_FRAMES][CODE_BYTES];
    struct iovec code_places[MAX_RUNTIME_FRAMES];
    _Alignas(8) char name[MAX_TEXT_BYTES], file[MAX_TEXT_BYTES], table[MAX_TABLE_BYTES];
    struct runtime_names names;
} copies;

void python_threads_init(const struct python_layout *layout, const char *code_type) {
    main_interpreter = dlsym(RTLD_DEFAULT, "PyInterpreterState_Main");
    newest_thread = dlsym(RTLD_DEFAULT, "PyInterpreterState_ThreadHead");
    known_code_type = code_type;
    size_t last_in_frame = MAX(MAX(layout->frame_previous, layout->frame_code),
                               MAX(layout->frame_instruction, layout->frame_owner));
    bool fits = layout->thread_frame + sizeof(void *) <= THREAD_BYTES &&
                last_in_frame + sizeof(void *) <= FRAME_BYTES && layout->code_instructions <= CODE_BYTES;
    known_layout = main_interpreter && newest_thread && fits ? layout : NULL;
}

static bool copy_bytes(const struct python_layout *layout, char *into, const char *object) {
    size_t header = layout->bytes_data;
    return peek(into, object, header) &&
           (size_t)long_at(into, layout->bytes_size) <= MAX_TABLE_BYTES - header &&
           peek(into + header, object + header, (size_t)long_at(into, layout->bytes_size));
}

// Returns the frame's id in the store, HIDDEN, or NO_ID if it cannot be read.
static uint32_t find_frame(const struct python_layout *layout, struct stack_store *store, size_t place) {
    const char *raw = copies.frames[place];
    const char *code = copies.codes[place];
    if (pointer_at(code, layout->object_type) != known_code_type)
        return place ? HIDDEN : NO_ID;
    const char *first = (const char *)copies.code_places[place].iov_base + layout->code_instructions;
    size_t copy = python_frame_copy_offset(layout, raw);
    if (copy && !peek((void *)&first, pointer_at(code, layout->code_copies) + copy, sizeof first))
        return NO_ID;
    int64_t instruction = python_frame_instruction(layout, raw, first);
    struct python_code parts = {code, pointer_at(code, layout->code_name),
                                pointer_at(code, layout->code_file),
                                pointer_at(code, layout->code_line_table)};
    const uint64_t key[] = {
        (uintptr_t)first,
        (uint64_t)instruction,
        (uintptr_t)parts.name,
        (uintptr_t)parts.file,
        (uintptr_t)parts.line_table,
        (uint64_t)int_at(code, layout->code_version ? layout->code_version : layout->code_first_line)};
    uint64_t hash = 0;
    for (size_t i = 0; i < sizeof key / sizeof *key; i++)
        hash = hash_mix(hash, key[i]);
    uint32_t id = id_cache_find(&store->frames, hash);
    if (id != NO_ID)
        return id;
    if (!python_peek_text(layout, copies.name, MAX_TEXT_BYTES, parts.name) ||
        !python_peek_text(layout, copies.file, MAX_TEXT_BYTES, parts.file) ||
        !copy_bytes(layout, copies.table, parts.line_table))
        return NO_ID;
    struct frame frame;
    if (!python_frame_describe(layout, raw, instruction,
                               (struct python_code){code, copies.name, copies.file, copies.table},
                               &copies.names, &frame))
        return HIDDEN;
    // An instruction without a line is another function's, from a frame that was being replaced.
    id = frame.line ? profile_intern_frame(store->profile, frame) : NO_ID;
    if (id != NO_ID)
        id_cache_note(&store->frames, MAX_KNOWN_FRAMES, hash, id);
    return id;
}

// ROOT_STACK if it runs no Python, and NO_ID if it was torn.
static uint32_t read_stack(const struct python_layout *layout, struct stack_store *store,
                           const char *thread) {
    _Alignas(8) char state[THREAD_BYTES];
    if (!peek(state, thread, sizeof state))
        return NO_ID;
    const char *frame = layout->thread_frame ? pointer_at(state, layout->thread_frame) : NULL;
    if (!layout->thread_frame &&
        !peek((void *)&frame, pointer_at(state, layout->thread_cframe) + layout->cframe_frame, sizeof frame))
        return NO_ID;
    memset((void *)copies.cache.addresses, 0, sizeof copies.cache.addresses);
    size_t count = 0;
    for (size_t steps = 0; frame; steps++) {
        char *copy = copies.frames[count];
        if (steps == MAX_RUNTIME_FRAMES - 1 || !peek_cached(&copies.cache, copy, frame, FRAME_BYTES))
            return NO_ID;
        frame = pointer_at(copy, layout->frame_previous);
        const char *code = python_frame_code(layout, copy);
        if (code && (!layout->first_shim_owner || copy[layout->frame_owner] < layout->first_shim_owner))
            copies.code_places[count++] = (struct iovec){(void *)code, CODE_BYTES};
    }
    // A generator that has just yielded has no caller.
    if (count && layout->frame_owner && copies.frames[count - 1][layout->frame_owner] == OWNED_BY_GENERATOR)
        return NO_ID;
    uint32_t stack =
        peek_many(copies.codes, count * CODE_BYTES, copies.code_places, count) ? ROOT_STACK : NO_ID;
    while (count && stack != NO_ID) {
        uint32_t id = find_frame(layout, store, --count);
        stack = id == HIDDEN ? stack : profile_intern_stack(store->profile, stack, id);
    }
    return stack;
}

// From 3.11 on the main interpreter is static. Before, it is freed at exit, and so must be peeked at.
static const char *find_newest_thread(const struct python_layout *layout) {
    enum { THREADS_IN_3_10 = 8 };
    char *interpreter = atomic_load(&main_interpreter)();
    const char *thread = NULL;
    if (interpreter && layout->minor > 10)
        return atomic_load(&newest_thread)(interpreter);
    return interpreter && peek((void *)&thread, interpreter + THREADS_IN_3_10, sizeof thread) ? thread : NULL;
}

size_t python_threads_sample(struct stack_store *store, uint32_t stacks[MAX_SAMPLED_THREADS],
                             const void *states[MAX_SAMPLED_THREADS]) {
    const struct python_layout *layout = known_layout;
    if (!layout || !finalization_guard_enter(store))
        return 0;
    const char *thread = find_newest_thread(layout);
    finalization_guard_leave(store);
    // The list begins with the newest, and the oldest matter most.
    const char *threads[MAX_SAMPLED_THREADS];
    size_t listed = 0;
    while (thread && listed < MAX_LISTED_THREADS) {
        threads[listed++ % MAX_SAMPLED_THREADS] = thread;
        if (!peek((void *)&thread, thread + THREAD_NEXT, sizeof thread))
            return 0;
    }
    size_t count = MIN(listed, MAX_SAMPLED_THREADS);
    for (size_t i = 0; i < count; i++) {
        states[i] = thread = threads[(listed - 1 - i) % MAX_SAMPLED_THREADS];
        stacks[i] = read_stack(layout, store, thread);
        if (stacks[i] == NO_ID && i == 0) // or code that calls and returns fast would be seen less
            stacks[i] = read_stack(layout, store, thread);
    }
    return count;
}

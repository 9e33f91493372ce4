#include "capture.h"

#include "catalog.h"
#include "hash.h"
#include "native.h"
#include "prefix.h"
#include "python/frames.h"
#include "slow_path.h"
#include "symbols/modules.h"

#include <stdlib.h>

// A thread that passes this starts afresh.
enum { MAX_SEEN_STACKS = 1 << 16 };

// Stacks are told apart by a 64-bit hash. Of a million, two collide with a chance of 1 in 37 million.
struct seen_stack {
    uint64_t hash;
    uint32_t id;
};

struct capture {
    struct native_cache *native;
    struct table seen;
    struct python_stack python;
    struct python_names names;
    struct code_address addresses[MAX_NATIVE_FRAMES];
};

int capture_init(void) {
    static bool done;
    int result = catalog_init();
    if (result == 0 && !done) {
        slow_path_init();
        modules_init();
        native_init();
        done = true;
    }
    python_find();
    return result;
}

struct capture *capture_new(void) {
    struct capture *capture = calloc(1, sizeof *capture);
    if (!capture)
        return NULL;
    table_init(&capture->seen, sizeof(uint64_t), sizeof(struct seen_stack), NO_ID);
    capture->native = native_cache_new();
    if (capture->native)
        return capture;
    free(capture);
    return NULL;
}

void capture_free(struct capture *capture) {
    if (!capture)
        return;
    native_cache_free(capture->native);
    table_clear(&capture->seen);
    free(capture);
}

// The frames from the driver function inward only carry the callback to us.
static size_t count_callback_frames(const struct code_address *addresses, size_t count) {
    static const char *const carriers[] = {"libcuflame", "libcupti", "libcuda.so"};
    for (size_t i = 0; i < count; i++) {
        bool carries = false;
        for (size_t c = 0; c < sizeof carriers / sizeof *carriers; c++)
            carries = carries || starts_with(basename(addresses[i].module), carriers[c]);
        if (!carries)
            return i;
    }
    return count;
}

// Builds the stack from the outside in. A run of Python frames goes inside the native frame that holds
// its entry marker.
static uint32_t interleave(struct capture *capture, struct profile *catalog,
                           const struct native_stack *native) {
    const struct python_stack *python = &capture->python;
    uint32_t stack = native->truncated || python->truncated
                         ? profile_push_marker(catalog, ROOT_STACK, MARKER_TRUNCATED)
                         : ROOT_STACK;
    size_t innermost = count_callback_frames(capture->addresses, native->frame_count);
    size_t natives = native->frame_count;
    size_t pythons = python->frame_count;
    while (natives > innermost || pythons) {
        uintptr_t entry = pythons ? python->frames[pythons - 1].entry : 0;
        struct frame frame;
        if (natives > innermost && (!pythons || (entry && native->frames[natives - 1].top > entry)))
            stack = profile_push_frame(catalog, stack, code_address_to_frame(&capture->addresses[--natives]));
        else if (python_describe(&python->frames[--pythons], &capture->names, &frame))
            stack = profile_push_frame(catalog, stack, frame);
    }
    return stack;
}

// An interpreter may be loaded after we are. Looking for one waits for any dlopen in progress, which may be
// waiting for this thread, so only a stack that goes through one is reason to.
static void notice_interpreter(struct capture *capture, size_t native_count) {
    for (size_t i = 0; i < native_count && !capture->python.entered; i++) {
        if (starts_with(basename(capture->addresses[i].module), "libpython3")) {
            python_find();
            python_begin(&capture->python);
            return;
        }
    }
}

static uint32_t learn(struct capture *capture, const struct native_stack *native, const char *call,
                      uint64_t hash) {
    sigset_t signals;
    slow_path_enter(&signals);
    for (size_t i = 0; i < native->frame_count; i++)
        capture->addresses[i].pc =
            native->frames[i].pc - 1; // in the call, which may be a function's last instruction
    modules_locate(capture->addresses, native->frame_count);
    uint64_t python_hash = capture->python.hash;
    notice_interpreter(capture, native->frame_count);

    struct profile *catalog = catalog_lock();
    uint32_t id = profile_push_frame(catalog, interleave(capture, catalog, native),
                                     (struct frame){call, "", 0, FRAME_CALL});
    if (id == NO_ID)
        id = profile_other_stack(catalog, FRAME_CALL);
    catalog_unlock();

    if (capture->seen.count == MAX_SEEN_STACKS)
        table_clear(&capture->seen);
    uint32_t row = capture->python.hash == python_hash ? table_intern(&capture->seen, &hash) : NO_ID;
    if (row != NO_ID)
        ((struct seen_stack *)table_row(&capture->seen, row))->id = id;
    slow_path_leave(&signals);
    return id;
}

uint32_t capture_stack(struct capture *capture, const char *call) {
    const struct native_stack *native = native_capture(capture->native);
    python_begin(&capture->python);
    uint64_t hash = hash_mix(hash_mix(native->hash, capture->python.hash), (uintptr_t)call);
    uint32_t row = table_find(&capture->seen, &hash);
    uint32_t id = row == NO_ID ? learn(capture, native, call, hash)
                               : ((struct seen_stack *)table_row(&capture->seen, row))->id;
    python_end(&capture->python);
    return id;
}

#include "collector/stacks/capture.h"

#include "base/hash.h"
#include "base/prefix.h"
#include "collector/adapters/torch/backward.h"
#include "collector/host/discovery/discovery.h"
#include "collector/host/slow_path.h"
#include "collector/stacks/id_cache.h"
#include "collector/stacks/labels/label_sets.h"
#include "collector/stacks/native/native.h"
#include "collector/stacks/python/frames.h"
#include "collector/stacks/symbols/modules.h"

#include <stdlib.h>

// A thread that passes this starts afresh.
enum { MAX_SEEN = 1 << 16 };

struct capture {
    struct native_cache *native;
    struct table seen;
    bool met_torch;
    const char *mpi_call;
    struct python_stack python;
    struct python_names names;
    struct code_address addresses[MAX_NATIVE_FRAMES];
};

void capture_init(void) {
    static bool done;
    if (!done) {
        modules_init();
        native_init();
        done = true;
    }
    python_find();
}

struct capture *capture_new(void) {
    struct capture *capture = calloc(1, sizeof *capture);
    if (!capture)
        return NULL;
    id_cache_init(&capture->seen);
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

// Our frames between the program and MPI give way to the call that they forward, once.
static uint32_t push_native(struct profile *catalog, uint32_t stack, const struct code_address *address,
                            const char **mpi_call) {
    if (strcmp(basename(address->module), MPI_LIBRARY) != 0)
        return profile_push_frame(catalog, stack, code_address_to_frame(address));
    if (*mpi_call)
        stack = profile_push_frame(catalog, stack, (struct frame){*mpi_call, "", 0, FRAME_CALL});
    *mpi_call = NULL;
    return stack;
}

// Builds the stack from the outside in. A run of Python frames goes inside the native frame that holds
// its entry marker.
static uint32_t interleave(struct capture *capture, struct profile *catalog, uint32_t root,
                           const struct native_stack *native) {
    const struct python_stack *python = &capture->python;
    uint32_t stack =
        native->truncated || python->truncated ? profile_push_marker(catalog, root, MARKER_TRUNCATED) : root;
    size_t innermost = count_callback_frames(capture->addresses, native->frame_count);
    size_t natives = native->frame_count;
    size_t pythons = python->frame_count;
    const char *mpi_call = capture->mpi_call;
    while (natives > innermost || pythons) {
        uintptr_t entry = pythons ? python->frames[pythons - 1].entry : 0;
        struct frame frame;
        if (natives > innermost && (!pythons || (entry && native->frames[natives - 1].top > entry)))
            stack = push_native(catalog, stack, &capture->addresses[--natives], &mpi_call);
        else if (python_describe(&python->frames[--pythons], &capture->names, &frame))
            stack = profile_push_frame(catalog, stack, frame);
    }
    return stack;
}

// An interpreter may be loaded after we are. Looking for one waits for any dlopen in progress, which may be
// waiting for this thread, so only a stack that goes through one is reason to.
static void notice_libraries(struct capture *capture, size_t native_count) {
    bool has_interpreter = false;
    for (size_t i = 0; i < native_count; i++) {
        const char *library = basename(capture->addresses[i].module);
        has_interpreter = has_interpreter || starts_with(library, "libpython3");
        capture->met_torch = capture->met_torch || strcmp(library, TORCH_PYTHON_LIBRARY) == 0;
    }
    if (has_interpreter && !capture->python.entered) {
        python_find();
        python_begin(&capture->python);
    }
}

static uint32_t learn_stack(struct capture *capture, const struct native_stack *native, uint32_t root,
                            const char *call, uint64_t hash) {
    sigset_t signals;
    slow_path_enter(&signals);
    for (size_t i = 0; i < native->frame_count; i++)
        capture->addresses[i].pc =
            native->frames[i].pc - 1; // in the call, which may be a function's last instruction
    modules_locate(capture->addresses, native->frame_count);
    uint64_t python_hash = capture->python.hash;
    notice_libraries(capture, native->frame_count);

    struct profile *catalog = catalog_lock();
    uint32_t id = interleave(capture, catalog, root, native);
    if (call)
        id = profile_push_frame(catalog, id, (struct frame){call, "", 0, FRAME_CALL});
    if (id == NO_ID)
        id = profile_other_stack(catalog, FRAME_MARKER);
    catalog_unlock();

    if (capture->python.hash == python_hash)
        id_cache_note(&capture->seen, MAX_SEEN, hash, id);
    slow_path_leave(&signals);
    return id;
}

static uint16_t add_labels(struct capture *capture, uint16_t base) {
    const struct python_stack *python = &capture->python;
    uint64_t hash = hash_mix(python->labels->hash, base);
    uint32_t id = id_cache_find(&capture->seen, hash);
    if (id == NO_ID) {
        sigset_t signals;
        slow_path_enter(&signals);
        id = label_sets_add(base, python->labels, python->label_text_size);
        id_cache_note(&capture->seen, MAX_SEEN, hash, id);
        slow_path_leave(&signals);
    }
    return (uint16_t)id;
}

struct site capture_site(struct capture *capture, struct site base, const char *call) {
    struct native_stack *native = native_capture(capture->native);
    python_begin(&capture->python);
    uint64_t hash = hash_mix(hash_mix(native->hash + base.stack, capture->python.hash), (uintptr_t)call);
    if (native->memo.hash != hash || native->memo.id == NO_ID)
        native->memo = (struct cached_id){hash, id_cache_find(&capture->seen, hash)};
    struct site site = {native->memo.id, base.labels};
    if (site.stack == NO_ID)
        site.stack = learn_stack(capture, native, base.stack, call, hash);
    if (capture->python.labels)
        site.labels = add_labels(capture, base.labels);
    python_end(&capture->python);
    return site;
}

void capture_set_mpi_call(struct capture *capture, const char *call) {
    capture->mpi_call = call;
}

bool capture_has_met_torch(const struct capture *capture) {
    return capture->met_torch;
}

struct python_task *capture_task(struct capture *capture) {
    return &capture->python.task;
}

struct python_task *capture_find_task(struct capture *capture) {
    python_find_task(&capture->python);
    return &capture->python.task;
}

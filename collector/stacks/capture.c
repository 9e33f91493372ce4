#include "collector/stacks/capture.h"

#include "base/hash.h"
#include "base/prefix.h"
#include "collector/host/slow_path.h"
#include "collector/stacks/id_cache.h"
#include "collector/stacks/labels/thread_labels.h"
#include "collector/stacks/native/native.h"
#include "collector/stacks/symbols/modules.h"
#include "stackmerge/rules/framework.h"

#include <stdatomic.h>
#include <stdlib.h>

// A stack takes two, and two more for each set of insertions. A thread that passes this starts afresh.
enum { MAX_SEEN = 1 << 19 };

struct capture {
    struct native_cache *native;
    struct id_cache seen;
    const char *forwarded_call;
    uint32_t origin;
    bool helps_tasks;              // the thread is a library's own, which works for whoever calls that
    const struct runtime *runtime; // NULL until one is found
    struct runtime_stack runtime_stack;
    struct runtime_names names;
    struct code_address addresses[MAX_NATIVE_FRAMES];
};

static const struct runtime *const *_Atomic candidates;
static const struct runtime *_Atomic found_runtime;
static const struct annotator *_Atomic known_annotator;
static void (*_Atomic library_listener)(const char *name);

static void look_for(const struct runtime *runtime) {
    if (!found_runtime && hook_is_allowed(runtime->hook) && runtime->find()) {
        native_set_stack_finder(runtime->find_task_stack);
        found_runtime = runtime;
        hook_note_on(runtime->hook);
    }
}

static bool runtime_compiles(void) {
    const struct runtime *runtime = atomic_load_explicit(&found_runtime, memory_order_acquire);
    return runtime && runtime->name_code;
}

static void walk_runtime(struct capture *capture) {
    capture->runtime = atomic_load_explicit(&found_runtime, memory_order_acquire);
    if (capture->runtime)
        capture->runtime->walk(&capture->runtime_stack);
}

void capture_init(const struct runtime *const *runtimes, void (*on_library)(const char *name)) {
    static bool done;
    if (!done) {
        modules_init();
        native_init();
        done = true;
    }
    candidates = runtimes;
    library_listener = on_library;
    for (; *runtimes; runtimes++)
        look_for(*runtimes);
}

const struct runtime *capture_runtime(void) {
    return found_runtime;
}

void capture_set_annotator(const struct annotator *annotator) {
    known_annotator = annotator;
}

struct capture *capture_new(void) {
    struct capture *capture = calloc(1, sizeof *capture);
    if (!capture)
        return NULL;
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
    id_cache_clear(&capture->seen);
    free(capture);
}

// The frames from the driver function inward are CUPTI's and ours, and are left out.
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

// Our own frames are left out. Those of a preloaded library become one frame for the call that they forward.
static uint32_t push_native(struct profile *catalog, uint32_t stack, const struct code_address *address,
                            const char **forwarded_call) {
    if (starts_with(basename(address->module), "libcuflame."))
        return stack;
    if (!starts_with(basename(address->module), "libcuflame-"))
        return profile_push_frame(catalog, stack, code_address_to_frame(address));
    if (*forwarded_call)
        stack = profile_push_frame(catalog, stack, (struct frame){*forwarded_call, "", .kind = FRAME_CALL});
    *forwarded_call = NULL;
    return stack;
}

// Builds the stack from the outside in. A run of the runtime's frames goes inside the native frame that holds
// its entry marker.
static uint32_t interleave(struct capture *capture, struct profile *catalog, uint32_t root,
                           const struct native_stack *native) {
    const struct runtime_stack *runtime_stack = &capture->runtime_stack;
    uint32_t stack = native->truncated || runtime_stack->truncated
                         ? profile_push_marker(catalog, root, MARKER_TRUNCATED)
                         : root;
    size_t innermost = count_callback_frames(capture->addresses, native->frame_count);
    size_t natives = native->frame_count;
    size_t own = runtime_stack->frame_count;
    const char *forwarded_call = capture->forwarded_call;
    while (natives > innermost || own) {
        uintptr_t entry = own ? runtime_stack->frames[own - 1].entry : 0;
        struct frame frame;
        if (natives > innermost && (!own || (entry && native->frames[natives - 1].top > entry)))
            stack = push_native(catalog, stack, &capture->addresses[--natives], &forwarded_call);
        else if (capture->runtime->describe(&runtime_stack->frames[--own], &capture->names, &frame))
            stack = profile_push_frame(catalog, stack, frame);
    }
    return stack;
}

// A runtime may be loaded after we are. Looking for one waits for any dlopen in progress, which may be
// waiting for this thread, so it is done only when a stack has one of its frames.
static void notice_libraries(struct capture *capture, size_t native_count) {
    for (size_t i = 0; i < native_count; i++) {
        const char *library = basename(capture->addresses[i].module);
        atomic_load (&library_listener)(library);
        for (const struct runtime *const *each = candidates; *each && !found_runtime; each++)
            if (starts_with(library, (*each)->library))
                look_for(*each);
    }
    if (!capture->runtime)
        walk_runtime(capture);
    for (size_t i = 0; i < native_count && !capture->runtime_stack.frame_count && !capture->helps_tasks; i++)
        capture->helps_tasks = rule_matches(TASK_HELPER_FILES, capture->addresses[i].module);
}

static void locate(struct capture *capture, const struct native_stack *native) {
    for (size_t i = 0; i < native->frame_count; i++)
        capture->addresses[i].pc =
            native->frames[i].pc - 1; // in the call, which may be a function's last instruction
    if (native->frame_count)
        modules_locate(capture->addresses, native->frame_count);
}

const char *capture_calling_library(struct capture *capture) {
    const struct native_stack *native = native_capture(capture->native);
    sigset_t signals;
    slow_path_enter(&signals);
    locate(capture, native);
    slow_path_leave(&signals);
    size_t at = count_callback_frames(capture->addresses, native->frame_count);
    return at < native->frame_count ? capture->addresses[at].module : "";
}

static uint32_t add_to_catalog(struct capture *capture, const struct native_stack *native, uint32_t root,
                               const char *call) {
    locate(capture, native);
    notice_libraries(capture, native->frame_count);
    for (size_t i = 0; i < native->frame_count && runtime_compiles(); i++)
        if (!*capture->addresses[i].module) {
            fingerprint_format(capture->addresses[i].pc, capture->addresses[i].fingerprint);
            capture->addresses[i].offset = capture->runtime_stack.statement;
        }

    struct profile *catalog = catalog_lock();
    uint32_t id = interleave(capture, catalog, root, native);
    if (call)
        id = profile_push_frame(catalog, id, (struct frame){call, "", .kind = FRAME_CALL});
    if (id == NO_ID)
        id = profile_other_stack(catalog, FRAME_MARKER);
    catalog_unlock();
    return id;
}

// Of the runtime's frames as they read, whichever code objects they run.
static uint64_t hash_descriptions(struct capture *capture) {
    const struct runtime_stack *stack = &capture->runtime_stack;
    uint64_t hash = stack->truncated;
    for (size_t i = 0; i < stack->frame_count; i++) {
        struct frame frame = {"", "", .kind = FRAME_MARKER};
        (void)capture->runtime->describe(&stack->frames[i], &capture->names, &frame);
        hash = hash_bytes(hash_bytes(hash, frame.name, strlen(frame.name)), frame.file, strlen(frame.file));
        hash = hash_mix(hash, (uint64_t)frame.line << 1 | (stack->frames[i].entry != 0));
    }
    return hash;
}

static uint64_t hash_site(const struct native_stack *native, uint32_t root, uint64_t runtime_hash,
                          const char *call) {
    return hash_mix(hash_mix(native->hash + root, runtime_hash), (uintptr_t)call);
}

// Dask and Ray unpickle a script's function anew for each task, so a stack that seems new often reads as a
// known one does. That spares the search through every loaded library, and two locks.
static uint32_t learn_stack(struct capture *capture, const struct native_stack *native, uint32_t root,
                            const char *call, uint64_t hash) {
    uint64_t own_hash = capture->runtime_stack.hash;
    uint64_t as_read = hash_site(native, root, hash_descriptions(capture), call);
    uint32_t id = id_cache_find(&capture->seen, as_read);
    if (id == NO_ID)
        id = add_to_catalog(capture, native, root, call);
    if (capture->runtime_stack.hash == own_hash) {
        capture_cache_note(capture, as_read, id);
        capture_cache_note(capture, hash, id);
    }
    return id;
}

// `hash` itself if the stack can have none.
static uint64_t hash_with_insertions(const struct capture *capture, uint64_t hash) {
    const struct annotator *annotator = atomic_load_explicit(&known_annotator, memory_order_acquire);
    if (!capture->origin && (!annotator || !capture->runtime_stack.frame_count))
        return hash;
    return hash_mix(hash_mix(hash, capture->origin),
                    annotator ? annotator->hash(&capture->runtime_stack) + 1 : 0);
}

static uint32_t learn_insertions(struct capture *capture, uint32_t stack) {
    const struct annotator *annotator = known_annotator;
    uint32_t insertions[1 + MAX_INSERTIONS] = {capture->origin};
    size_t count = 1;
    if (annotator)
        count += annotator->annotate(&capture->runtime_stack, stack, capture->origin, &capture->names,
                                     insertions + 1);
    struct profile *catalog = catalog_lock();
    uint32_t id = stack;
    for (size_t i = 0; i < count; i++)
        if (insertions[i])
            id = profile_push_frame(
                catalog, id, (struct frame){MARKER_INSERTION, "", insertions[i], .kind = FRAME_MARKER});
    catalog_unlock();
    id = id == NO_ID ? stack : id;
    // The annotator may have just learned what to hash.
    capture_cache_note(capture, hash_with_insertions(capture, stack), id);
    return id;
}

static uint32_t add_insertions(struct capture *capture, uint32_t stack) {
    uint64_t hash = hash_with_insertions(capture, stack);
    uint32_t id = hash == stack ? stack : id_cache_find(&capture->seen, hash);
    return id == NO_ID ? learn_insertions(capture, stack) : id;
}

__attribute__((noinline)) static uint32_t
learn_site(struct capture *capture, const struct native_stack *native, uint32_t root, const char *call) {
    sigset_t signals;
    slow_path_enter(&signals);
    uint64_t hash = hash_site(native, root, capture->runtime_stack.hash, call);
    uint32_t id = id_cache_find(&capture->seen, hash);
    id = id == NO_ID ? learn_stack(capture, native, root, call, hash) : id;
    uint64_t key = hash_with_insertions(capture, hash);
    id = add_insertions(capture, id);
    // Not if the runtime was only just found, or the annotator has learned more to hash.
    if (key != hash &&
        key == hash_with_insertions(capture, hash_site(native, root, capture->runtime_stack.hash, call)))
        capture_cache_note(capture, key, id);
    slow_path_leave(&signals);
    return id;
}

// With its insertions, in one lookup.
static uint32_t find_stack(struct capture *capture, struct native_stack *native, uint32_t root,
                           const char *call) {
    uint64_t key = hash_with_insertions(capture, hash_site(native, root, capture->runtime_stack.hash, call));
    if (native->memo.hash != key || native->memo.id == NO_ID)
        native->memo = (struct cached_id){key, .id = id_cache_follow(&capture->seen, key)};
    return native->memo.id == NO_ID ? learn_site(capture, native, root, call) : native->memo.id;
}

static uint16_t add_labels(struct capture *capture, uint16_t base, const struct context_labels *labels,
                           size_t text_size) {
    uint64_t hash = hash_mix(labels->hash, base);
    uint32_t id = id_cache_find(&capture->seen, hash);
    if (id == NO_ID) {
        sigset_t signals;
        slow_path_enter(&signals);
        id = label_sets_add(base, labels, text_size);
        capture_cache_note(capture, hash, id);
        slow_path_leave(&signals);
    }
    return (uint16_t)id;
}

// Adds the labels, and ends the runtime's walk.
static struct site finish_site(struct capture *capture, struct site site) {
    const struct runtime_stack *own = &capture->runtime_stack;
    const struct sized_labels *task = capture->helps_tasks ? thread_labels_of_sole_task() : NULL;
    if (own->labels)
        site.labels = add_labels(capture, site.labels, own->labels, own->label_text_size);
    else if (task)
        site.labels =
            add_labels(capture, site.labels, (const struct context_labels *)task->labels, task->text_size);
    if (capture->runtime)
        capture->runtime->release(&capture->runtime_stack);
    return site;
}

struct site capture_site(struct capture *capture, struct site base, const char *call) {
    struct native_stack *native = native_capture(capture->native);
    walk_runtime(capture);
    return finish_site(capture, (struct site){find_stack(capture, native, base.stack, call), base.labels});
}

static uint32_t find_without_native(struct capture *capture, uint32_t root, const char *call) {
    return find_stack(capture, &(struct native_stack){.memo.id = NO_ID}, root, call);
}

struct site capture_brief_site(struct capture *capture, struct site base, const char *call) {
    walk_runtime(capture);
    if (!runtime_compiles() && (base.stack != ROOT_STACK || capture->runtime_stack.frame_count))
        return finish_site(capture,
                           (struct site){find_without_native(capture, base.stack, call), base.labels});
    if (capture->runtime)
        capture->runtime->release(&capture->runtime_stack);
    return capture_site(capture, base, call);
}

uint32_t capture_runtime_stack(struct capture *capture) {
    walk_runtime(capture);
    if (!capture->runtime)
        return ROOT_STACK;
    uint32_t stack = find_without_native(capture, ROOT_STACK, NULL);
    capture->runtime->release(&capture->runtime_stack);
    return stack;
}

uint32_t capture_swap_origin(struct capture *capture, uint32_t origin) {
    uint32_t before = capture->origin;
    capture->origin = origin;
    return before;
}

uint32_t capture_cache_find(const struct capture *capture, uint64_t hash) {
    return id_cache_find(&capture->seen, hash);
}

void capture_cache_note(struct capture *capture, uint64_t hash, uint32_t id) {
    id_cache_note(&capture->seen, MAX_SEEN, hash, id);
}

void capture_set_forwarded_call(struct capture *capture, const char *call) {
    capture->forwarded_call = call;
}

struct task *capture_task(struct capture *capture) {
    return &capture->runtime_stack.task;
}

struct task *capture_find_task(struct capture *capture) {
    const struct runtime *runtime = found_runtime;
    if (runtime && runtime->find_task)
        runtime->find_task(&capture->runtime_stack);
    return &capture->runtime_stack.task;
}

void capture_pass_ranges_on(const uint64_t *numbers, size_t count) {
    if (found_runtime->pass_on) // only a runtime has tasks
        found_runtime->pass_on(numbers, count);
}

const void *capture_runtime_thread(const struct capture *capture) {
    return capture->runtime_stack.thread;
}

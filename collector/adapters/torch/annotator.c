#include "collector/adapters/torch/annotator.h"

#include "base/hash.h"
#include "collector/adapters/torch/inductor.h"
#include "collector/adapters/torch/library.h"
#include "collector/adapters/torch/module_names.h"
#include "collector/stacks/capture.h"
#include "collector/stacks/python/api.h"
#include "collector/stacks/python/frames.h"
#include "collector/stacks/python/python.h"
#include "stackmerge/model/module_frame.h"

#include <pthread.h>
#include <stdatomic.h>

// Its first argument is the module. In _call_impl, which it calls, that may be a cell.
#define MODULE_CALL "_wrapped_call_impl"
#define MODULE_FILE "/torch/nn/modules/module.py"

enum { MAX_ANNOTATED = 40000 };

static const char *_Atomic module_call_name; // the str in its code object
static atomic_bool will_renew;

// For the reader, and for module_names.h and inductor.h.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct python_reader reader;

static const char *code_field(const struct python_layout *layout, const struct runtime_frame *frame,
                              size_t offset) {
    return pointer_at(python_frame_code(layout, frame->raw), offset);
}

// NULL for any other frame.
static const char *module_of(const struct python_layout *layout, const struct runtime_frame *frame,
                             const char *call_name) {
    return code_field(layout, frame, layout->code_name) == call_name
               ? python_frame_field(frame->raw, layout->frame_locals)
               : NULL;
}

static uint64_t hash_modules(const struct runtime_stack *stack) {
    const struct python_layout *layout = python_found_layout();
    const char *call_name = adapter_is_allowed(HOOK_MODULES)
                                ? atomic_load_explicit(&module_call_name, memory_order_relaxed)
                                : NULL;
    uint64_t hash = 0;
    for (size_t i = 0; call_name && i < stack->frame_count; i++) {
        const char *module = module_of(layout, &stack->frames[i], call_name);
        if (module)
            hash = hash_mix(hash, module_names_identity(module, pointer_at(module, layout->object_type)));
    }
    return hash ? hash + module_names_generation() : 0;
}

static bool ends_with(const struct python_layout *layout, const char *object, const char *end) {
    char text[sizeof((struct runtime_names *)NULL)->file];
    python_text_copy(layout, object, text, sizeof text);
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

static void look_for_module_call(const struct python_layout *layout, const struct runtime_stack *stack) {
    for (size_t i = 0; i < stack->frame_count && !module_call_name; i++) {
        const char *name = code_field(layout, &stack->frames[i], layout->code_name);
        if (ends_with(layout, name, MODULE_CALL) &&
            ends_with(layout, code_field(layout, &stack->frames[i], layout->code_file), MODULE_FILE))
            module_call_name = name;
    }
}

// It never waits for the lock, which in a forked child may be held for ever.
static void *allocate_module(void *type, ssize_t items) {
    void *module = python_api.allocate(type, items);
    if (pthread_mutex_trylock(&lock) == 0) {
        module_names_forget(module, type);
        pthread_mutex_unlock(&lock);
    } else {
        module_names_outdate();
    }
    return module;
}

// From Python 3.13 on, a specialised call of a class goes round tp_alloc for as long as the class keeps its
// version. This renews those of all modules. It runs on the main thread, with the GIL.
static int renew_classes(__attribute__((unused)) void *unused) {
    const struct python_layout *layout = python_found_layout();
    const int64_t is_a_type = INT64_C(1) << 31; // among the flags of its own type
    will_renew = false;
    void *file = python_api.dict_item(python_api.modules(), "torch.nn.modules.module");
    void *base = file ? python_api.attribute(file, "Module") : NULL;
    if (base && long_at(pointer_at(base, layout->object_type), layout->type_flags) & is_a_type)
        python_api.type_modified(base);
    python_api.release(base);
    return !file || base || python_api_clear_error() ? 0 : -1;
}

// Whether it is constructed, copied or unpickled, an object comes from its type's tp_alloc. The module is
// running, so its type is alive.
static void watch_class(const struct python_layout *layout, const char *module) {
    enum { FIRST_TO_SPECIALISE = 13 };
    void **slot =
        (void **)(pointer_at(module, layout->object_type) + layout->type_dict_offset + TYPE_ALLOCATE_AFTER);
    void *usual = (void *)python_api.allocate;
    if (__atomic_compare_exchange_n(slot, &usual, (void *)allocate_module, false, __ATOMIC_RELEASE,
                                    __ATOMIC_RELAXED) &&
        layout->minor >= FIRST_TO_SPECIALISE && !atomic_exchange(&will_renew, true) &&
        python_api.add_pending_call(renew_classes, NULL) != 0)
        will_renew = false;
}

// The module that made a backward node.
static uint32_t innermost_module(uint32_t origin) {
    const struct profile *catalog = catalog_lock();
    uint32_t found = ROOT_STACK;
    for (uint32_t stack = insertion_stack(origin); !found && insertion_of_frame(profile_leaf(catalog, stack));
         stack = profile_stack(catalog, stack)->parent) {
        uint32_t inserted = insertion_stack(insertion_of_frame(profile_leaf(catalog, stack)));
        found = profile_leaf(catalog, inserted)->kind == FRAME_MODULE ? inserted : ROOT_STACK;
    }
    catalog_unlock();
    return found;
}

// Each layer multiplies the profile's samples. Past the cap, a new stack has one name for all its modules.
static size_t keep_within_cap(uint32_t stack, uint32_t origin, uint32_t *insertions, size_t count) {
    static struct table known = {
        .key_size = sizeof(uint64_t), .row_size = sizeof(uint64_t), .limit = MAX_ANNOTATED};
    uint64_t hash = hash_bytes((uint64_t)origin << 32 | stack, insertions, count * sizeof *insertions);
    if (!count || table_intern(&known, &hash) != NO_ID)
        return count;
    *insertions =
        insertion_new(profile_push_frame(catalog_lock(), ROOT_STACK, module_root("[other modules]")),
                      insertion_place(*insertions));
    catalog_unlock();
    return 1;
}

static size_t annotate(const struct runtime_stack *stack, uint32_t stack_id, uint32_t origin,
                       struct runtime_names *names, uint32_t insertions[MAX_INSERTIONS]) {
    const struct python_layout *layout = python_found_layout();
    bool names_modules = adapter_is_allowed(HOOK_MODULES);
    if (names_modules)
        look_for_module_call(layout, stack);
    pthread_mutex_lock(&lock);
    python_reader_begin(&reader, layout);
    size_t count = 0;
    struct named_module outer = {NULL, ROOT_STACK};
    for (size_t i = stack->frame_count;
         names_modules && module_call_name && i-- && count < MAX_INSERTIONS - 1;) {
        const char *module = module_of(layout, &stack->frames[i], module_call_name);
        uint32_t name =
            module
                ? module_names_find(&reader, module, outer,
                                    (struct method_owners){stack->frames + i + 1, stack->frame_count - i - 1})
                : NO_ID;
        if (name == NO_ID)
            continue;
        watch_class(layout, module);
        if (name != outer.name) // a wrapper has the name of what it wraps
            insertions[count++] = insertion_new(name, i);
        outer = (struct named_module){module, name};
    }
    for (size_t i = 0; adapter_is_allowed(HOOK_INDUCTOR) && i < stack->frame_count; i++) {
        struct frame frame;
        if (!inductor_wrote(
                python_text_of(layout, code_field(layout, &stack->frames[i], layout->code_file))) ||
            !python_runtime.describe(&stack->frames[i], names, &frame))
            continue;
        insertions[count++] = insertion_new(
            inductor_source(&reader, pointer_at(stack->frames[i].raw, layout->frame_globals), &frame,
                            !names_modules ? NO_ID
                            : outer.object ? outer.name
                                           : innermost_module(origin)),
            i);
        break;
    }
    count = keep_within_cap(stack_id, origin, insertions, count);
    pthread_mutex_unlock(&lock);
    return count;
}

// Tensor._make_subclass makes each Parameter of a new model, and the FakeTensors of a compilation. It is
// called with the GIL.
static void *make_subclass(void *function, void *const *arguments, size_t count, void *names) {
    const struct python_layout *layout = python_found_layout();
    enum { TYPE_NAME = 2 * sizeof(void *) }; // after a type's own type
    void *result = torch_call_wrapped(function, arguments, count, names);
    if (!result)
        return NULL;
    const char *class = pointer_at(pointer_at(result, layout->object_type), layout->object_type + TYPE_NAME);
    if (strcmp(class, "FakeTensor") != 0)
        module_names_outdate();
    else if (adapter_is_allowed(HOOK_INDUCTOR))
        return inductor_patch(result);
    return result;
}

static bool install(void) {
    static const struct annotator annotator = {hash_modules, annotate};
    pthread_mutex_lock(&lock);
    python_reader_begin(&reader, python_found_layout());
    bool is_wrapped = torch_wrap_static_method(&reader, "_make_subclass", make_subclass);
    pthread_mutex_unlock(&lock);
    if (!is_wrapped)
        return false;
    module_names_outdate(); // for each recording, as a model may have lost or swapped modules since the last
    capture_set_annotator(&annotator);
    return true;
}

static bool reads_python(void) {
    return python_found_layout() != NULL;
}

const struct adapter torch_modules_adapter = {
    HOOK_MODULES, TORCH_LIBRARY, install,
    "PyTorch's modules will have no names: this PyTorch is unknown, or process_vm_readv is forbidden",
    reads_python};
const struct adapter torch_inductor_adapter = {HOOK_INDUCTOR, TORCH_LIBRARY, install,
                                               "torch.compile's kernels will have no source lines: this "
                                               "PyTorch is unknown, or process_vm_readv is forbidden",
                                               reads_python};

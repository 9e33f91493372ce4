#include "collector/adapters/torch/library.h"

#include "collector/host/redirect.h"
#include "collector/stacks/python/api.h"
#include "collector/stacks/python/fields.h"

#include <limits.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

// CPython's METH_VARARGS | METH_KEYWORDS, and METH_STATIC.
enum { METHOD_TAKES_TUPLE_AND_DICT = 0x3, METHOD_IS_STATIC = 0x20 };

// The search reads all of the object's data, which other threads may be changing.
__attribute__((no_sanitize("address", "thread"))) static bool
is_the_row(const struct object *object, const struct python_method *row, const char *name) {
    if (row->flags != METHOD_TAKES_TUPLE_AND_DICT)
        return false;
    struct python_method copy = *row;
    size_t size = strlen(name) + 1;
    return (object_access(object, copy.name, size) & PROT_READ) && memcmp(copy.name, name, size) == 0 &&
           (object_access(object, copy.function, 1) & PROT_EXEC);
}

static void replace_row(const struct object *object, const char *name, void *replacement,
                        void *_Atomic *original) {
    for (const ElfW(Phdr) *segment = object->segments; segment < object->segments_end; segment++) {
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
            continue;
        uintptr_t start = object->base + segment->p_vaddr;
        for (uintptr_t at = (start + sizeof(void *) - 1) & ~(sizeof(void *) - 1);
             at + sizeof(struct python_method) <= start + segment->p_filesz; at += sizeof(void *)) {
            const struct python_method *row = (const struct python_method *)at;
            if (!is_the_row(object, row, name))
                continue;
            atomic_store(original, row->function);
            if (!object_write(object, (const void *)&row->function, (uintptr_t)replacement))
                atomic_store(original, NULL);
            return;
        }
    }
}

static bool is_library(const struct object *object) {
    return strcmp(basename(object->path), TORCH_LIBRARY) == 0;
}

static bool take_tensor_class(const struct object *object, void *found) {
    const char *const *class =
        is_library(object) ? (const char *const *)object_variable(object, "THPVariableClass") : NULL;
    *(const char **)found = class ? *class : NULL;
    return is_library(object);
}

// torch.Tensor, or NULL.
static const char *tensor_class(void) {
    const char *class = NULL;
    objects_visit(take_tensor_class, (void *)&class);
    return class;
}

bool torch_is_imported(void) {
    return tensor_class() != NULL;
}

// A function that takes a tuple has no vectorcall, and CPython prefers one that it is given.
bool torch_wrap_static_method(struct python_reader *reader, const char *name, torch_vectorcall *replacement) {
    const struct python_layout *layout = reader->layout;
    const char *class = tensor_class();
    const char *base = class ? pointer_at(class, layout->type_dict_offset - TYPE_BASE_BEFORE) : NULL;
    const char *function = python_read_static_method(reader, base, name);
    if (!function || !python_api.call_with_tuple)
        return false;
    const struct python_method *row =
        (const void *)pointer_at(function, layout->object_type + FUNCTION_METHOD_AFTER);
    if ((row->flags & ~METHOD_IS_STATIC) != METHOD_TAKES_TUPLE_AND_DICT)
        return false;
    torch_vectorcall **slot =
        (torch_vectorcall **)(function + layout->object_type + FUNCTION_VECTORCALL_AFTER);
    torch_vectorcall *found = NULL;
    return __atomic_compare_exchange_n(slot, &found, replacement, false, __ATOMIC_RELEASE,
                                       __ATOMIC_RELAXED) ||
           found == replacement;
}

void *torch_call_wrapped(void *function, void *const *arguments, size_t count, void *names) {
    // The count's highest bit is a flag.
    return python_api.call_with_tuple(python_api.thread_state(), function, arguments,
                                      (ssize_t)(count & SSIZE_MAX), names);
}

struct wrapping {
    const char *name;
    torch_method *replacement;
    void *_Atomic *original;
};

static bool wrap(const struct object *object, void *context) {
    const struct wrapping *wrapping = context;
    if (is_library(object) && !*wrapping->original)
        replace_row(object, wrapping->name, (void *)wrapping->replacement, wrapping->original);
    return is_library(object);
}

bool torch_wrap_method(const char *name, torch_method *replacement, void *_Atomic *original) {
    if (!*original)
        objects_visit(wrap, &(struct wrapping){name, replacement, original});
    return *original != NULL;
}

bool torch_redirect(const char *symbol, const void *replacement, void *_Atomic *original) {
    void *function = objects_find_definition(symbol);
    *original = function;
    return function && redirect_import(function, symbol, replacement, original) &&
           redirect_functions(&(struct redirection){symbol, function, replacement}, 1);
}

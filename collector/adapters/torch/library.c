#include "collector/adapters/torch/library.h"

#include "collector/host/redirect.h"
#include "collector/stacks/python/api.h"
#include "collector/stacks/python/fields.h"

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

static void replace_on_heap(struct python_method *row, void *replacement, void *_Atomic *original) {
    void *none = NULL;
    void *function = __atomic_load_n(&row->function, __ATOMIC_ACQUIRE);
    if (atomic_compare_exchange_strong(original, &none, function))
        __atomic_store_n(&row->function, replacement, __ATOMIC_RELEASE);
}

// Its row is on the heap. Should that change, the copy onto itself finds out whether it can be written.
bool torch_wrap_function(struct python_reader *reader, const char *torch, const char *name,
                         torch_function *replacement, void *_Atomic *original) {
    const char *function = python_read_attribute(reader, python_read_attribute(reader, torch, "_C"), name);
    struct python_method *row = python_read_method(reader, function);
    if (!row || !peek(&row->flags, &(int){row->flags}, sizeof row->flags))
        return false;
    replace_on_heap(row, (void *)replacement, original);
    return true;
}

// PyTorch copies these rows to the heap.
bool torch_wrap_tensor_method(const struct python_layout *layout, const char *name, torch_method *replacement,
                              void *_Atomic *original) {
    const char *class = tensor_class();
    const char *base = class ? pointer_at(class, layout->type_dict_offset - TYPE_BASE_BEFORE) : NULL;
    struct python_method *row =
        base ? (struct python_method *)pointer_at(base, layout->type_dict_offset - TYPE_METHODS_BEFORE)
             : NULL;
    for (; row && row->name; row++) {
        if (strcmp(row->name, name) != 0 || (row->flags & ~METHOD_IS_STATIC) != METHOD_TAKES_TUPLE_AND_DICT)
            continue;
        replace_on_heap(row, (void *)replacement, original);
        return true;
    }
    return false;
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

#include "collector/adapters/torch/library.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

// CPython's PyMethodDef, which is in its stable ABI.
struct method_row {
    const char *name;
    void *function;
    int flags;
    const char *doc;
};

// The search reads all of the object's data, which other threads may be changing.
__attribute__((no_sanitize("address", "thread"))) static bool
is_the_row(const struct object *object, const struct method_row *row, const char *name, int flags) {
    if (row->flags != flags)
        return false;
    struct method_row copy = *row;
    size_t size = strlen(name) + 1;
    return (object_access(object, copy.name, size) & PROT_READ) && memcmp(copy.name, name, size) == 0 &&
           (object_access(object, copy.function, 1) & PROT_EXEC);
}

static bool replace_row(const struct object *object, const char *name, int flags, void *replacement,
                        void *_Atomic *original) {
    for (const ElfW(Phdr) *segment = object->segments; segment < object->segments_end; segment++) {
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
            continue;
        uintptr_t start = object->base + segment->p_vaddr;
        for (uintptr_t at = (start + sizeof(void *) - 1) & ~(sizeof(void *) - 1);
             at + sizeof(struct method_row) <= start + segment->p_filesz; at += sizeof(void *)) {
            const struct method_row *row = (const struct method_row *)at;
            if (!is_the_row(object, row, name, flags))
                continue;
            atomic_store(original, row->function);
            if (object_write(object, (const void *)&row->function, (uintptr_t)replacement))
                return true;
            atomic_store(original, NULL);
            return false;
        }
    }
    return false;
}

static bool is_library(const struct object *object) {
    return strcmp(basename(object->path), TORCH_LIBRARY) == 0;
}

static bool has_tensor_class(const struct object *object, void *unused) {
    (void)unused;
    const void *const *class =
        is_library(object) ? (const void *const *)object_variable(object, "THPVariableClass") : NULL;
    return class && *class;
}

bool torch_is_imported(void) {
    return objects_visit(has_tensor_class, NULL);
}

struct wrapping {
    const char *name;
    int flags;
    torch_method *replacement;
    void *_Atomic *original;
};

static bool wrap(const struct object *object, void *context) {
    const struct wrapping *wrapping = context;
    if (is_library(object) && !*wrapping->original)
        replace_row(object, wrapping->name, wrapping->flags, (void *)wrapping->replacement,
                    wrapping->original);
    return is_library(object);
}

bool torch_wrap_method(const char *name, int flags, torch_method *replacement, void *_Atomic *original) {
    if (!*original)
        objects_visit(wrap, &(struct wrapping){name, flags, replacement, original});
    return *original != NULL;
}

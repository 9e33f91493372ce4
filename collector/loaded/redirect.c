#include "redirect.h"

#include "objects.h"

#include <string.h>

struct work {
    const struct redirection *first, *end;
    bool failed;
};

// The loader adds the library's base to a symbol's value, so that can name any address.
static bool change_exports(const struct object *object, void *context) {
    struct work *work = context;
    for (const struct redirection *each = work->first; each < work->end; each++) {
        const ElfW(Sym) *symbol =
            object_holds(object, each->original) ? object_function(object, each->name) : NULL;
        if (symbol && !object_write(object, &symbol->st_value, (uintptr_t)each->replacement - object->base))
            work->failed = true;
    }
    return work->failed;
}

// Names come last, since a framework has a hundred thousand, in pages that are not in memory.
static void change_slots(const struct object *object, struct relocations relocations, struct work *work) {
    for (const ElfW(Rela) *relocation = relocations.first; relocation != relocations.end; relocation++) {
        const void *const *slot = (const void *const *)(object->base + relocation->r_offset);
        if (!ELF64_R_SYM(relocation->r_info) || (uintptr_t)slot % sizeof *slot)
            continue;
        for (const struct redirection *each = work->first; each < work->end; each++)
            if (each->original && *slot == each->original &&
                strcmp(object->names + object->symbols[ELF64_R_SYM(relocation->r_info)].st_name,
                       each->name) == 0 &&
                !object_write(object, (const void *)slot, (uintptr_t)each->replacement))
                work->failed = true;
    }
}

static bool change_imports(const struct object *object, void *context) {
    struct work *work = context;
    if (!object_holds(object, work->first->original)) {
        change_slots(object, object->data, work);
        change_slots(object, object->calls, work);
    }
    return work->failed;
}

bool redirect_functions(const struct redirection *redirections, size_t count) {
    struct work work = {redirections, redirections + count, false};
    return !objects_visit(change_exports, &work) && !objects_visit(change_imports, &work);
}

#include "hook.h"

#include <link.h>
#include <stdatomic.h>
#include <string.h>

enum { METH_VARARGS_AND_KEYWORDS = 3 };

typedef void *method(void *self, void *arguments, void *keywords);

// CPython's PyMethodDef, which is in its stable ABI.
struct method_row {
    const char *name;
    method *function;
    int flags;
    const char *doc;
};

static const struct backward_listener *current_listener;
static method *_Atomic original;

static void *run_backward(void *self, void *arguments, void *keywords) {
    int entered = current_listener->enter();
    void *result = atomic_load(&original)(self, arguments, keywords);
    current_listener->leave(entered);
    return result;
}

static bool lies_in(const struct dl_phdr_info *module, ElfW(Word) type, ElfW(Word) access,
                    const void *address, size_t size) {
    uintptr_t offset = (uintptr_t)address - module->dlpi_addr;
    for (const ElfW(Phdr) *segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum;
         segment++)
        if (segment->p_type == type && (segment->p_flags & access) == access && size <= segment->p_memsz &&
            offset - segment->p_vaddr <= segment->p_memsz - size)
            return true;
    return false;
}

static bool is_the_row(const struct dl_phdr_info *module, const struct method_row *row) {
    static const char name[] = "run_backward";
    return row->flags == METH_VARARGS_AND_KEYWORDS &&
           lies_in(module, PT_LOAD, PF_R, row->name, sizeof name) &&
           memcmp(row->name, name, sizeof name) == 0 && lies_in(module, PT_LOAD, PF_X, row->function, 1) &&
           !lies_in(module, PT_GNU_RELRO, 0, &row->function, 1);
}

// The loader's lock lets one thread in at a time.
static int patch(struct dl_phdr_info *module, size_t size, void *listener) {
    (void)size;
    if (strcmp(basename(module->dlpi_name), TORCH_PYTHON_LIBRARY) != 0)
        return 0;
    for (const ElfW(Phdr) *segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum;
         segment++) {
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
            continue;
        uintptr_t start = module->dlpi_addr + segment->p_vaddr;
        for (uintptr_t at = (start + sizeof(void *) - 1) & ~(sizeof(void *) - 1);
             at + sizeof(struct method_row) <= start + segment->p_filesz && !atomic_load(&original);
             at += sizeof(void *)) {
            struct method_row *row = (struct method_row *)at;
            if (!is_the_row(module, row))
                continue;
            current_listener = listener;
            atomic_store(&original, row->function);
            __atomic_store_n(&row->function, run_backward, __ATOMIC_RELEASE);
        }
    }
    return 1;
}

bool backward_hook_install(const struct backward_listener *listener) {
    if (!atomic_load(&original))
        dl_iterate_phdr(patch, (void *)listener);
    return atomic_load(&original) != NULL;
}

// Code tests a weak reference to learn whether there is an MPI, or whether it has a newer call: mpi4py's
// wheels ask for MPI_Send_c so. Where only we define the function, the reference is put back to NULL.
#include "objects.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void clear(const struct object *object, uintptr_t slot) {
    uintptr_t size = (uintptr_t)getpagesize();
    uintptr_t page = slot / size * size;
    bool is_sealed = page + size > object->sealed_start && page + size <= object->sealed_end;
    if (mprotect((void *)page, size, PROT_READ | PROT_WRITE) < 0)
        return;
    *(void **)slot = NULL;
    if (is_sealed)
        mprotect((void *)page, size, PROT_READ);
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
// This is gprof's hook, which each object calls if it is defined: after relocation, before its constructors.
__attribute__((visibility("default"))) void __gmon_start__(void);

void __gmon_start__(void) {
    int saved_errno = errno;
    struct object object;
    size_t count = objects_find(__builtin_return_address(0), &object) ? object.relocation_count : 0;
    for (size_t i = 0; i < count; i++) {
        const ElfW(Sym) *symbol = &object.symbols[ELF64_R_SYM(object.relocations[i].r_info)];
        const char *name = object.names + symbol->st_name;
        uintptr_t slot = object.base + object.relocations[i].r_offset;
        if (symbol->st_shndx == SHN_UNDEF && ELF64_ST_BIND(symbol->st_info) == STB_WEAK &&
            (strncmp(name, "MPI_", 4) == 0 || strncmp(name, "mpi_", 4) == 0) &&
            objects_is_ours(*(void **)slot) && !objects_find_definition(name))
            clear(&object, slot);
    }
    errno = saved_errno;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

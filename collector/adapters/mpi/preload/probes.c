// Programs test a weak reference to learn whether there is an MPI, or whether it has a newer call: mpi4py's
// wheels ask for MPI_Send_c so. Where only we define the function, the reference is put back to NULL.
#include "collector/host/loaded_objects.h"

#include <errno.h>
#include <string.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
// This is gprof's hook, which each object calls if it is defined: after relocation, before its constructors.
__attribute__((visibility("default"))) void __gmon_start__(void);

void __gmon_start__(void) {
    int saved_errno = errno;
    struct object object;
    struct relocations data =
        objects_find(__builtin_return_address(0), &object) ? object.data : (struct relocations){0};
    for (const ElfW(Rela) *relocation = data.first; relocation != data.end; relocation++) {
        const ElfW(Sym) *symbol = &object.symbols[ELF64_R_SYM(relocation->r_info)];
        const char *name = object.names + symbol->st_name;
        void **slot = (void **)(object.base + relocation->r_offset);
        if (symbol->st_shndx == SHN_UNDEF && ELF64_ST_BIND(symbol->st_info) == STB_WEAK &&
            (strncmp(name, "MPI_", 4) == 0 || strncmp(name, "mpi_", 4) == 0) && objects_is_ours(*slot) &&
            !objects_find_definition(name))
            object_write(&object, (const void *)slot, 0);
    }
    errno = saved_errno;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

// A library's symbols and unwind tables.
#include "collector/stacks/symbols/elf_index.h"
#include "support.h"

#include <sys/mman.h>
#include <unistd.h>

enum { PROBES = 32, NAME_SIZE = 16 };

static void require_answers(const struct elf_index *index, uint32_t address, const uint8_t *file,
                            size_t size) {
    uint32_t start = elf_index_function_start(index, address);
    REQUIRE(start <= address);
    char name[NAME_SIZE];
    if (elf_index_symbol(index, address, name, sizeof name))
        REQUIRE(*name && memmem(file, size, name, strlen(name)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    int descriptor = memfd_create("elf", 0);
    REQUIRE(write(descriptor, data, size) == (ssize_t)size);
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    struct elf_index *index = elf_index_new(path, "0"); // which any file fits
    for (size_t probe = 0; index && probe < PROBES; probe++)
        require_answers(index, (uint32_t)(probe * size / PROBES), data, size);
    if (index)
        require_answers(index, UINT32_MAX, data, size);
    elf_index_free(index);
    int next = dup(descriptor);
    REQUIRE(next == descriptor + 1); // it has left none open
    close(next);
    close(descriptor);
    return 0;
}

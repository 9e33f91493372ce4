#include "collector/sources/cupti/graphs/device_launch.h"

#include "base/prefix.h"

#include <elf.h>
#include <stdlib.h>

enum { SHT_CUDA_CALLGRAPH = SHT_LOPROC + 1, MAX_CALL_DEPTH = 64 };

// Symbols' indices. A list of calls ends at an entry whose caller is 0.
struct call {
    uint32_t caller, callee;
};

struct part {
    const char *data;
    size_t size;
};

struct cubin {
    struct part calls, symbols, names;
};

// Cubins in a program's image need not be aligned.
static bool read_row(struct part table, size_t index, void *row, size_t size) {
    return index < table.size / size && memcpy(row, table.data + index * size, size);
}

static struct part part_of(struct part whole, uint64_t offset, uint64_t size) {
    return offset <= whole.size && size <= whole.size - offset ? (struct part){whole.data + offset, size}
                                                               : (struct part){0};
}

static struct cubin parts_of(struct part file) {
    Elf64_Ehdr header;
    if (!read_row(file, 0, &header, sizeof header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return (struct cubin){0};
    Elf64_Shdr calls;
    Elf64_Shdr symbols;
    Elf64_Shdr names;
    struct part sections = part_of(file, header.e_shoff, header.e_shnum * sizeof calls);
    for (size_t i = 0; read_row(sections, i, &calls, sizeof calls); i++)
        if (calls.sh_type == SHT_CUDA_CALLGRAPH &&
            read_row(sections, calls.sh_link, &symbols, sizeof symbols) &&
            read_row(sections, symbols.sh_link, &names, sizeof names))
            return (struct cubin){part_of(file, calls.sh_offset, calls.sh_size),
                                  part_of(file, symbols.sh_offset, symbols.sh_size),
                                  part_of(file, names.sh_offset, names.sh_size)};
    return (struct cubin){0};
}

static const char *name_of(const struct cubin *cubin, uint32_t index) {
    Elf64_Sym symbol;
    if (!read_row(cubin->symbols, index, &symbol, sizeof symbol) || symbol.st_name >= cubin->names.size)
        return "";
    const char *name = cubin->names.data + symbol.st_name;
    return memchr(name, 0, cubin->names.size - symbol.st_name) ? name : "";
}

static unsigned launches_by_itself(const char *function) {
    if (starts_with(function, "__cudaCDP2LaunchDevice") || starts_with(function, "cudaLaunchDevice"))
        return LAUNCHES_KERNELS;
    return strcmp(function, "cudaGraphLaunch") == 0 ? LAUNCHES_GRAPHS : 0;
}

// Notes the callers of what is known to launch. Returns whether any is new.
static bool spread(const struct cubin *cubin, uint8_t *launches, size_t count) {
    bool has_grown = false;
    struct call call;
    for (size_t i = 1; read_row(cubin->calls, i, &call, sizeof call) && call.caller; i++) {
        if (call.caller >= count || call.callee >= count)
            continue;
        unsigned bits = launches[call.callee] | launches_by_itself(name_of(cubin, call.callee));
        if (!(bits & ~(unsigned)launches[call.caller]))
            continue;
        launches[call.caller] |= (uint8_t)bits;
        kernel_facts_add(name_of(cubin, call.caller), bits);
        has_grown = true;
    }
    return has_grown;
}

void device_launch_scan(const void *cubin, size_t size) {
    struct cubin parts = parts_of((struct part){cubin, cubin ? size : 0});
    size_t count = parts.symbols.size / sizeof(Elf64_Sym);
    uint8_t *launches = count ? calloc(count, sizeof *launches) : NULL;
    for (int depth = 0; launches && depth < MAX_CALL_DEPTH && spread(&parts, launches, count); depth++)
        continue;
    free(launches);
}

bool device_launch_is_possible(void) {
    return kernel_facts_of_any() & (LAUNCHES_KERNELS | LAUNCHES_GRAPHS);
}

unsigned device_launch_of(const char *kernel) {
    return kernel_facts_of(kernel, LAUNCHES_KERNELS | LAUNCHES_GRAPHS);
}

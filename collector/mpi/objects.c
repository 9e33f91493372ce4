#include "objects.h"

#include <string.h>

static const char here = 0;

struct search {
    const char *symbol;
    const void *address;
    struct object *object;
};

bool object_holds(const struct object *object, const void *address) {
    return (uintptr_t)address >= object->start && (uintptr_t)address < object->end;
}

// Returns its dynamic section, or NULL.
static const ElfW(Dyn) * read_segments(const struct dl_phdr_info *info, struct object *object) {
    const ElfW(Dyn) *dynamic = NULL;
    *object = (struct object){.path = info->dlpi_name, .base = info->dlpi_addr, .start = UINTPTR_MAX};
    for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         segment++) {
        uintptr_t start = object->base + segment->p_vaddr;
        uintptr_t end = start + segment->p_memsz;
        if (segment->p_type == PT_LOAD) {
            object->start = start < object->start ? start : object->start;
            object->end = end > object->end ? end : object->end;
        } else if (segment->p_type == PT_GNU_RELRO) {
            object->sealed_start = start;
            object->sealed_end = end;
        } else if (segment->p_type == PT_DYNAMIC) {
            dynamic = (const ElfW(Dyn) *)start;
        }
    }
    return dynamic;
}

static ElfW(Xword) value_of(const ElfW(Dyn) * dynamic, ElfW(Sxword) tag) {
    for (; dynamic && dynamic->d_tag != DT_NULL; dynamic++)
        if (dynamic->d_tag == tag)
            return dynamic->d_un.d_val;
    return 0;
}

// The loader adds the base to these, unless the section is read-only.
static const void *table_of(const struct object *object, const ElfW(Dyn) * dynamic, ElfW(Sxword) tag) {
    uintptr_t address = value_of(dynamic, tag);
    return (const void *)(!address || object_holds(object, (const void *)address) ? address
                                                                                  : object->base + address);
}

static void read_tables(const ElfW(Dyn) * dynamic, struct object *object) {
    object->symbols = table_of(object, dynamic, DT_SYMTAB);
    object->names = table_of(object, dynamic, DT_STRTAB);
    object->gnu_hash = table_of(object, dynamic, DT_GNU_HASH);
    object->hash = table_of(object, dynamic, DT_HASH);
    const ElfW(Rela) *all = table_of(object, dynamic, DT_RELA);
    size_t count = value_of(dynamic, DT_RELASZ) / sizeof *all;
    size_t relative = value_of(dynamic, DT_RELACOUNT); // these come first
    if (all && object->symbols && object->names && relative < count) {
        object->relocations = all + relative;
        object->relocation_count = count - relative;
    }
}

static int visit_for_address(struct dl_phdr_info *info, size_t size, void *argument) {
    (void)size;
    struct search *search = argument;
    const ElfW(Dyn) *dynamic = read_segments(info, search->object);
    if (!object_holds(search->object, search->address))
        return false;
    read_tables(dynamic, search->object);
    return true;
}

bool objects_find(const void *address, struct object *object) {
    return dl_iterate_phdr(visit_for_address, &(struct search){.address = address, .object = object});
}

bool objects_is_ours(const void *address) {
    struct object own;
    return objects_find(&here, &own) && object_holds(&own, address);
}

struct span {
    uint32_t first, end;
};

// The symbols among which the name must be: its chain in GNU's table, or else all.
static struct span candidates(const struct object *object, const char *name) {
    if (!object->gnu_hash)
        return (struct span){0, object->hash ? object->hash[1] : 0};
    enum { BUCKETS, FIRST_HASHED, FILTER_WORDS, HEADER = 4 };
    const uint32_t *header = object->gnu_hash;
    const uint32_t *buckets =
        (const uint32_t *)((const ElfW(Addr) *)(header + HEADER) + header[FILTER_WORDS]);
    const uint32_t *chains = buckets + header[BUCKETS];
    uint32_t hash = 5381;
    for (; *name; name++)
        hash = hash * 33 + (unsigned char)*name;
    uint32_t first = header[BUCKETS] ? buckets[hash % header[BUCKETS]] : 0;
    uint32_t last = first;
    while (first && chains[last - header[FIRST_HASHED]] % 2 == 0)
        last++;
    return (struct span){first, last + (first != 0)};
}

static int visit_for_symbol(struct dl_phdr_info *info, size_t size, void *argument) {
    (void)size;
    struct search *search = argument;
    struct object object;
    read_tables(read_segments(info, &object), &object);
    if (object_holds(&object, &here) || !object.symbols || !object.names)
        return false;
    struct span span = candidates(&object, search->symbol);
    for (const ElfW(Sym) *symbol = object.symbols + span.first; symbol < object.symbols + span.end;
         symbol++) {
        if (symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
            strcmp(object.names + symbol->st_name, search->symbol) == 0) {
            search->address = (const void *)(object.base + symbol->st_value);
            return true;
        }
    }
    return false;
}

void *objects_find_definition(const char *symbol) {
    struct search search = {.symbol = symbol};
    dl_iterate_phdr(visit_for_symbol, &search);
    return (void *)search.address;
}

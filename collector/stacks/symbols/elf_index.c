#include "collector/stacks/symbols/elf_index.h"

#include "base/hash.h"
#include "base/release.h"
#include "collector/stacks/symbols/modules.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_TABLE_BYTES = 256 << 20 };

struct symbol {
    uint32_t start, size, name;
};

struct elf_index {
    char *path;
    struct stat identity;
    struct symbol *symbols; // sorted
    size_t symbol_count;
    uint64_t names_offset, names_size;
    uint32_t *starts; // of all functions, sorted
    size_t start_count;
    struct debug_clues clues;
};

struct file {
    int descriptor;
    uint64_t size;
};

// A copy of that part of the file, which the caller frees. NULL if it is not all there.
static void *read_part(struct file file, uint64_t offset, uint64_t size) {
    void *data = offset <= file.size && size <= file.size - offset && size <= MAX_TABLE_BYTES
                     ? calloc(size + 1, 1)
                     : NULL;
    if (data && pread(file.descriptor, data, size, (off_t)offset) == (ssize_t)size)
        return data;
    free(data);
    return NULL;
}

static int by_start(const void *left, const void *right) {
    const struct symbol *a = left;
    const struct symbol *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->name > b->name) - (a->name < b->name);
}

static void read_symbols(struct elf_index *index, struct file file, const Elf64_Shdr *table,
                         const Elf64_Shdr *names) {
    size_t count = table->sh_size / sizeof(Elf64_Sym);
    Elf64_Sym *raw = read_part(file, table->sh_offset, table->sh_size);
    index->symbols = raw ? calloc(count + 1, sizeof *index->symbols) : NULL;
    for (size_t i = 0; index->symbols && i < count; i++)
        if (ELF64_ST_TYPE(raw[i].st_info) == STT_FUNC && raw[i].st_shndx != SHN_UNDEF && raw[i].st_size &&
            raw[i].st_size <= UINT32_MAX && raw[i].st_value <= UINT32_MAX && raw[i].st_name < names->sh_size)
            index->symbols[index->symbol_count++] =
                (struct symbol){(uint32_t)raw[i].st_value, (uint32_t)raw[i].st_size, raw[i].st_name};
    release(raw);
    if (index->symbols)
        qsort(index->symbols, index->symbol_count, sizeof *index->symbols, by_start);
    index->names_offset = names->sh_offset;
    index->names_size = names->sh_size;
}

// The link is a name, and in the last word a checksum. The build id follows a note's header and "GNU".
static void read_clue(struct debug_clues *clues, struct file file, const Elf64_Shdr *section,
                      const char *name) {
    enum { ID_START = sizeof(Elf64_Nhdr) + sizeof "GNU" };
    size_t size = section->sh_size;
    bool is_link = strcmp(name, ".gnu_debuglink") == 0 && size > sizeof clues->link_checksum;
    bool is_id =
        strcmp(name, ".note.gnu.build-id") == 0 && size > ID_START && size <= ID_START + MAX_BUILD_ID;
    char *data = is_link || is_id ? read_part(file, section->sh_offset, size) : NULL;
    if (data && is_link) {
        (void)snprintf(clues->link, sizeof clues->link, "%s", basename(data));
        memcpy(&clues->link_checksum, data + size - sizeof clues->link_checksum, sizeof clues->link_checksum);
    } else if (data) {
        clues->build_id_size = MIN(((const Elf64_Nhdr *)data)->n_descsz, (uint32_t)size - ID_START);
        memcpy(clues->build_id, data + ID_START, clues->build_id_size);
    }
    free(data);
    if (section->sh_type != SHT_NOBITS &&
        (strcmp(name, ".debug_info") == 0 || strcmp(name, ".zdebug_info") == 0))
        clues->is_within = true;
}

static void read_clues(struct debug_clues *clues, struct file file, const Elf64_Ehdr *header,
                       const Elf64_Shdr *sections) {
    const Elf64_Shdr *table = header->e_shstrndx < header->e_shnum ? &sections[header->e_shstrndx] : NULL;
    char *names = table ? read_part(file, table->sh_offset, table->sh_size) : NULL;
    for (size_t i = 0; names && i < header->e_shnum; i++)
        if (sections[i].sh_name < table->sh_size)
            read_clue(clues, file, &sections[i], names + sections[i].sh_name);
    free(names);
}

static void read_sections(struct elf_index *index, struct file file, const Elf64_Ehdr *header) {
    Elf64_Shdr *sections = read_part(file, header->e_shoff, header->e_shnum * sizeof *sections);
    const Elf64_Shdr *table = NULL;
    for (size_t i = 0; sections && i < header->e_shnum; i++)
        if (sections[i].sh_type == SHT_SYMTAB || (sections[i].sh_type == SHT_DYNSYM && !table))
            table = &sections[i];
    if (table && table->sh_link < header->e_shnum && sections[table->sh_link].sh_offset <= file.size)
        read_symbols(index, file, table, &sections[table->sh_link]);
    if (sections)
        read_clues(&index->clues, file, header, sections);
    free(sections);
}

// .eh_frame_hdr: four bytes of version and encodings, a pointer, a count, then (function, entry) pairs,
// relative to the section. Linkers write it in one encoding, and only that is read.
static void read_function_starts(struct elf_index *index, struct file file, const Elf64_Phdr *segment) {
    static const unsigned char usual_encoding[] = {1, 0x1b, 0x03, 0x3b};
    enum { HEADER_WORDS = 3 };
    size_t word_count = segment->p_filesz / sizeof(uint32_t);
    uint32_t *words = word_count > HEADER_WORDS && !index->starts
                          ? read_part(file, segment->p_offset, segment->p_filesz)
                          : NULL;
    if (words && memcmp(words, usual_encoding, sizeof usual_encoding) == 0 &&
        words[2] <= (word_count - HEADER_WORDS) / 2) {
        index->starts = calloc((size_t)words[2] + 1, sizeof *index->starts);
        for (size_t i = 0; index->starts && i < words[2]; i++)
            index->starts[index->start_count++] = (uint32_t)segment->p_vaddr + words[HEADER_WORDS + 2 * i];
    }
    release(words);
}

// Returns whether this is the file that was loaded.
static bool read_segments(struct elf_index *index, struct file file, const Elf64_Ehdr *header,
                          const char *fingerprint) {
    Elf64_Phdr *segments = read_part(file, header->e_phoff, header->e_phnum * sizeof *segments);
    uint64_t hash = 0;
    for (size_t i = 0; segments && i < header->e_phnum; i++) {
        void *notes = segments[i].p_type == PT_NOTE
                          ? read_part(file, segments[i].p_offset, segments[i].p_filesz)
                          : NULL;
        if (notes)
            hash = hash_bytes(hash, notes, segments[i].p_filesz);
        free(notes);
        if (segments[i].p_type == PT_GNU_EH_FRAME)
            read_function_starts(index, file, &segments[i]);
    }
    free(segments);
    char own[FINGERPRINT_SIZE];
    fingerprint_format(hash, own);
    return strcmp(own, fingerprint) == 0 || !fingerprint[strspn(fingerprint, "0")];
}

struct elf_index *elf_index_new(const char *path, const char *fingerprint) {
    struct file file = {open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), 0};
    if (file.descriptor < 0)
        return NULL;
    struct elf_index *index = calloc(1, sizeof *index);
    Elf64_Ehdr *header = NULL;
    if (index && fstat(file.descriptor, &index->identity) == 0) {
        file.size = (uint64_t)index->identity.st_size;
        index->path = strdup(path);
        header = read_part(file, 0, sizeof *header);
    }
    if (header && index->path && memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
        header->e_ident[EI_CLASS] == ELFCLASS64 && read_segments(index, file, header, fingerprint)) {
        read_sections(index, file, header);
    } else {
        elf_index_free(index);
        index = NULL;
    }
    free(header);
    close(file.descriptor);
    return index;
}

void elf_index_free(struct elf_index *index) {
    if (!index)
        return;
    free(index->path);
    release(index->symbols);
    release(index->starts);
    free(index);
}

const struct debug_clues *elf_index_debug_clues(const struct elf_index *index) {
    return &index->clues;
}

// How many of the rows, which begin with a sorted uint32_t, begin at or before the address.
static size_t count_up_to(const void *rows, size_t count, size_t row_size, uint32_t address) {
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (*(const uint32_t *)((const char *)rows + middle * row_size) <= address)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

bool elf_index_symbol(const struct elf_index *index, uint32_t address, char *name, size_t size) {
    size_t before = count_up_to(index->symbols, index->symbol_count, sizeof *index->symbols, address);
    const struct symbol *symbol = before ? &index->symbols[before - 1] : NULL;
    int descriptor = symbol && address - symbol->start < symbol->size
                         ? open(index->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                         : -1;
    if (descriptor < 0)
        return false;
    struct stat now;
    ssize_t length = 0;
    if (fstat(descriptor, &now) == 0 && now.st_ino == index->identity.st_ino &&
        now.st_size == index->identity.st_size) {
        uint64_t left = index->names_size - symbol->name;
        length = pread(descriptor, name, left < size ? left : size - 1,
                       (off_t)(index->names_offset + symbol->name));
    }
    close(descriptor);
    name[length > 0 ? length : 0] = '\0';
    return *name != '\0';
}

uint32_t elf_index_function_start(const struct elf_index *index, uint32_t address) {
    size_t before = count_up_to(index->starts, index->start_count, sizeof *index->starts, address);
    return before ? index->starts[before - 1] : address;
}

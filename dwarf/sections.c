#include "dwarf/sections.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <gelf.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

// ELFCOMPRESS_ZSTD, which older headers lack, and the libelf of Debian 12 does not read.
enum { BY_ZSTD = 2 };

// Unlike a mapped file, what is decompressed is memory that the job cannot have.
static const uint64_t max_decompressed_bytes = UINT64_C(2) << 30;

// dwelf_elf_gnu_build_id would link all of libdwfl, and two more libraries.
static bool has_build_id(Elf *elf, const struct debug_file *file) {
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        Elf_Data *data =
            gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE ? elf_getdata(section, NULL) : NULL;
        if (!data)
            continue;
        GElf_Nhdr note;
        for (size_t at = 0, name, id; (at = gelf_getnote(data, at, &note, &name, &id));)
            if (note.n_type == NT_GNU_BUILD_ID && note.n_descsz == file->build_id_size &&
                memcmp((const char *)data->d_buf + id, file->build_id, note.n_descsz) == 0)
                return true;
    }
    return false;
}

static bool is_meant(Elf *elf, const struct debug_file *file) {
    if (file->build_id_size)
        return has_build_id(elf, file);
    size_t size;
    const char *all = file->checksum ? elf_rawfile(elf, &size) : NULL;
    return !file->checksum || (all && crc32_z(0, (const Bytef *)all, size) == file->checksum);
}

static bool decompress_zstd(Elf_Scn *section, GElf_Shdr *header, size_t size) {
    Elf_Data *data = elf_getdata(section, NULL);
    char *plain = data ? malloc(size) : NULL;
    if (!plain || ZSTD_decompress(plain, size, (const char *)data->d_buf + sizeof(GElf_Chdr),
                                  data->d_size - sizeof(GElf_Chdr)) != size) {
        free(plain);
        return false;
    }
    *data = (Elf_Data){plain, ELF_T_BYTE, data->d_version, size, .d_align = 1};
    header->sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    return gelf_update_shdr(section, header);
}

// libdw decompresses every section that it knows. Where variables live, and macros, are often most of that.
static enum dwarf_status prepare_sections(Elf *elf) {
    static uint64_t decompressed_bytes;
    size_t names;
    if (elf_getshdrstrndx(elf, &names) < 0)
        return DWARF_UNREADABLE;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        GElf_Chdr compression;
        const char *name = gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (name && fnmatch(".?(z)debug_@(loc*|mac*|frame|*pub*|names)", name, FNM_EXTMATCH) == 0) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        } else if (name && header.sh_flags & SHF_COMPRESSED && gelf_getchdr(section, &compression)) {
            if (compression.ch_size > max_decompressed_bytes - decompressed_bytes)
                return DWARF_TOO_LARGE;
            decompressed_bytes += compression.ch_size;
            if (compression.ch_type == BY_ZSTD && !decompress_zstd(section, &header, compression.ch_size))
                return DWARF_UNREADABLE;
        }
    }
    return DWARF_READ;
}

enum dwarf_status sections_open(const struct debug_file *file, Dwarf **dwarf) {
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), ELF_C_READ_MMAP, NULL);
    if (elf && !is_meant(elf, file))
        return DWARF_MISMATCHED;
    enum dwarf_status status = elf ? prepare_sections(elf) : DWARF_UNREADABLE;
    *dwarf = status == DWARF_READ ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    return status == DWARF_READ && !*dwarf ? DWARF_UNREADABLE : status;
}

#include "collector/stacks/symbols/modules.h"

#include "base/hash.h"

#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <unistd.h>

static char program_path[PATH_MAX];

void modules_init(void) {
    if (readlink("/proc/self/exe", program_path, sizeof program_path - 1) < 0)
        program_path[0] = '\0';
}

void fingerprint_format(uint64_t notes_hash, char text[FINGERPRINT_SIZE]) {
    (void)snprintf(text, FINGERPRINT_SIZE, "%016" PRIx64, notes_hash);
}

struct frame code_address_to_frame(const struct code_address *address) {
    return (struct frame){address->fingerprint, address->module, address->offset, .kind = FRAME_NATIVE};
}

static bool is_loaded(const struct dl_phdr_info *module, uintptr_t address, size_t size) {
    for (const ElfW(Phdr) *segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum;
         segment++)
        if (segment->p_type == PT_LOAD && address >= segment->p_vaddr &&
            address + size <= segment->p_vaddr + segment->p_filesz)
            return true;
    return false;
}

static uint64_t hash_notes(const struct dl_phdr_info *module) {
    uint64_t hash = 0;
    for (const ElfW(Phdr) *segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum;
         segment++) {
        if (segment->p_type != PT_NOTE)
            continue;
        if (!is_loaded(module, segment->p_vaddr, segment->p_filesz))
            return 0;
        hash = hash_bytes(hash, (const void *)(module->dlpi_addr + segment->p_vaddr), segment->p_filesz);
    }
    return hash;
}

struct search {
    struct code_address *addresses;
    size_t count;
};

static int claim_addresses(struct dl_phdr_info *module, size_t size, void *argument) {
    (void)size;
    const struct search *search = argument;
    char fingerprint[FINGERPRINT_SIZE] = "";
    for (const ElfW(Phdr) *segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum;
         segment++) {
        for (size_t i = 0; i < search->count && segment->p_type == PT_LOAD && (segment->p_flags & PF_X);
             i++) {
            struct code_address *address = &search->addresses[i];
            uintptr_t offset = address->pc - module->dlpi_addr;
            if (offset - segment->p_vaddr >= segment->p_memsz || offset > UINT32_MAX)
                continue;
            if (!*fingerprint)
                fingerprint_format(hash_notes(module), fingerprint);
            address->module = *module->dlpi_name ? module->dlpi_name : program_path;
            address->offset = (uint32_t)offset;
            memcpy(address->fingerprint, fingerprint, sizeof fingerprint);
        }
    }
    return 0;
}

void modules_locate(struct code_address *addresses, size_t count) {
    for (size_t i = 0; i < count; i++)
        addresses[i] = (struct code_address){.pc = addresses[i].pc, .module = ""};
    dl_iterate_phdr(claim_addresses, &(struct search){addresses, count});
}

static int read_unload_count(struct dl_phdr_info *module, size_t size, void *count) {
    (void)size;
    *(uint64_t *)count = module->dlpi_subs;
    return 1;
}

uint64_t modules_unload_count(void) {
    uint64_t count = 0;
    dl_iterate_phdr(read_unload_count, &count);
    return count;
}

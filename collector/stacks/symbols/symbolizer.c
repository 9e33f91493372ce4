#include "collector/stacks/symbols/symbolizer.h"

#include "base/clock.h"
#include "base/file_thread.h"
#include "collector/stacks/catalog.h"
#include "collector/stacks/symbols/demangle.h"
#include "collector/stacks/symbols/elf_index.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Indexes that had to be made again are kept so many times longer.
#define FIRST_KEEP_NS (2 * SECOND)
enum { KEEP_FACTOR = 4, MAX_INDEXED_MODULES = 4096 };

struct mapping {
    uint32_t in_catalog; // the key
    uint32_t in_profile;
};

struct module {
    const char *path, *fingerprint; // the key: the catalog's own strings
    struct elf_index *index;        // NULL if the file is of no use
};

struct symbolizer {
    struct profile *profile;
    struct table frames;
    bool reads_symbols;
    struct frame sought;
    char symbol[MAX_MANGLED_LENGTH + 1];
};

// Indexing a large library takes a tenth of a second, so all recordings share these.
static struct table modules = {.key_size = offsetof(struct module, index),
                               .row_size = sizeof(struct module),
                               .limit = MAX_INDEXED_MODULES};
static int64_t last_use_ns, keep_ns = FIRST_KEEP_NS;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void symbolizer_drop_idle_indexes(void) {
    pthread_mutex_lock(&lock);
    if (modules.count && clock_ns(CLOCK_MONOTONIC) - last_use_ns >= keep_ns) {
        for (uint32_t id = 0; id < modules.count; id++)
            elf_index_free(((struct module *)table_row(&modules, id))->index);
        table_clear(&modules);
        keep_ns *= KEEP_FACTOR;
    }
    pthread_mutex_unlock(&lock);
}

struct symbolizer *symbolizer_new(struct profile *profile, bool reads_symbols) {
    struct symbolizer *symbolizer = malloc(sizeof *symbolizer);
    if (!symbolizer)
        return NULL;
    symbolizer->profile = profile;
    symbolizer->reads_symbols = reads_symbols;
    table_init(&symbolizer->frames, sizeof(uint32_t), sizeof(struct mapping), NO_ID);
    return symbolizer;
}

void symbolizer_free(struct symbolizer *symbolizer) {
    if (!symbolizer)
        return;
    table_clear(&symbolizer->frames);
    free(symbolizer);
}

static const struct elf_index *index_of(struct frame raw) {
    uint32_t known = modules.count;
    uint32_t id = table_intern(&modules, &(struct module){raw.file, raw.name, NULL});
    if (id == NO_ID)
        return NULL;
    struct module *module = table_row(&modules, id);
    if (id == known)
        module->index = elf_index_new(raw.file, raw.name);
    return module->index;
}

static void read_symbol(void *argument) {
    struct symbolizer *symbolizer = argument;
    struct frame raw = symbolizer->sought;
    const struct elf_index *index = index_of(raw);
    // An offset is the same wherever the library was loaded, so that processes merge.
    if (!index || !elf_index_symbol(index, raw.line, symbolizer->symbol, sizeof symbolizer->symbol))
        (void)snprintf(symbolizer->symbol, sizeof symbolizer->symbol, "%s+0x%x", basename(raw.file),
                       index ? elf_index_function_start(index, raw.line) : raw.line);
    // The compiler's copies of a function, such as "f.isra.0" and "f.cold", are that function.
    else if (*symbolizer->symbol != '.')
        symbolizer->symbol[strcspn(symbolizer->symbol, ".@")] = '\0';
}

static uint32_t name_native(struct symbolizer *symbolizer, struct frame raw) {
    if (!*raw.file || !symbolizer->reads_symbols)
        return profile_intern_frame(symbolizer->profile,
                                    (struct frame){"[unknown code]", "", 0, FRAME_NATIVE});
    symbolizer->sought = raw;
    pthread_mutex_lock(&lock);
    file_thread_run(read_symbol, symbolizer);
    last_use_ns = clock_ns(CLOCK_MONOTONIC);
    pthread_mutex_unlock(&lock);
    char *plain = demangle(symbolizer->symbol, false);
    uint32_t id = profile_intern_frame(
        symbolizer->profile, (struct frame){plain ? plain : symbolizer->symbol, raw.file, 0, FRAME_NATIVE});
    free(plain);
    return id;
}

static bool recall(const struct table *table, uint32_t in_catalog, uint32_t *in_profile) {
    uint32_t row = table_find(table, &in_catalog);
    if (row != NO_ID)
        *in_profile = ((struct mapping *)table_row(table, row))->in_profile;
    return row != NO_ID;
}

static void note(struct table *table, uint32_t in_catalog, uint32_t in_profile) {
    uint32_t row = table_intern(table, &in_catalog);
    if (row != NO_ID)
        ((struct mapping *)table_row(table, row))->in_profile = in_profile;
}

uint32_t symbolizer_frame(struct symbolizer *symbolizer, uint32_t catalog_frame) {
    uint32_t id;
    if (recall(&symbolizer->frames, catalog_frame, &id))
        return id;
    struct frame raw = *profile_frame(catalog_lock(), catalog_frame);
    catalog_unlock();
    id = raw.kind == FRAME_NATIVE ? name_native(symbolizer, raw)
                                  : profile_intern_frame(symbolizer->profile, raw);
    note(&symbolizer->frames, catalog_frame, id);
    return id;
}

#include "collector/stacks/symbols/symbolizer.h"

#include "base/clock.h"
#include "base/file_thread.h"
#include "base/prefix.h"
#include "collector/stacks/capture.h"
#include "collector/stacks/catalog.h"
#include "collector/stacks/symbols/demangle.h"
#include "collector/stacks/symbols/dwarf_client.h"
#include "collector/stacks/symbols/elf_index.h"
#include "stackmerge/rules/framework.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Indexes that had to be made again are kept so many times longer.
#define FIRST_KEEP_NS (2 * SECOND)
enum { KEEP_FACTOR = 4, MAX_INDEXED_MODULES = 4096 };

// Those of one frame of the catalog follow each other.
struct mapping {
    uint32_t in_catalog, place; // the key
    uint32_t in_profile;
};

struct module {
    const char *path, *fingerprint; // the key: the catalog's own strings
    struct elf_index *index;        // NULL if the file is of no use
    bool lacks_lines;
};

struct symbolizer {
    struct profile *profile;
    struct table frames;
    bool reads_symbols, awaits_lines;
    // The frame that is being named.
    uint32_t sought_id, found;
    struct frame sought;
    struct module *module;
    char symbol[MAX_MANGLED_LENGTH + 1];
    struct dwarf_question question;
};

// Indexing a large library takes a tenth of a second, so all recordings share these.
static struct table modules = {.key_size = offsetof(struct module, index),
                               .row_size = sizeof(struct module),
                               .limit = MAX_INDEXED_MODULES};
static int64_t last_use_ns, keep_ns = FIRST_KEEP_NS;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void symbolizer_drop_idle_indexes(void) {
    pthread_mutex_lock(&lock);
    if (dwarf_client_is_late())
        last_use_ns = clock_ns(CLOCK_MONOTONIC);
    if (modules.count && clock_ns(CLOCK_MONOTONIC) - last_use_ns >= keep_ns) {
        for (uint32_t id = 0; id < modules.count; id++)
            elf_index_free(((struct module *)table_row(&modules, id))->index);
        table_clear(&modules);
        dwarf_client_stop();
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
    symbolizer->awaits_lines = false;
    table_init(&symbolizer->frames, offsetof(struct mapping, in_profile), sizeof(struct mapping), NO_ID);
    return symbolizer;
}

// No round may follow, to find the program idle.
void symbolizer_free(struct symbolizer *symbolizer) {
    if (!symbolizer)
        return;
    if (symbolizer->reads_symbols && pthread_mutex_trylock(&lock) == 0) {
        dwarf_client_stop();
        pthread_mutex_unlock(&lock);
    }
    table_clear(&symbolizer->frames);
    free(symbolizer);
}

bool symbolizer_catch_up(struct symbolizer *symbolizer) {
    if (!symbolizer->awaits_lines)
        return false;
    pthread_mutex_lock(&lock);
    symbolizer->awaits_lines = dwarf_client_is_late();
    pthread_mutex_unlock(&lock);
    if (!symbolizer->awaits_lines)
        table_clear(&symbolizer->frames);
    return !symbolizer->awaits_lines;
}

static void add_frame(void *context, struct frame frame) {
    struct symbolizer *symbolizer = context;
    char *plain = frame.kind == FRAME_NATIVE  ? demangle(frame.name, false)
                  : frame.kind == FRAME_JULIA ? demangle_julia(frame.name)
                                              : NULL;
    frame.name = plain ? plain : frame.name;
    while (frame.kind == FRAME_JULIA && starts_with(frame.file, "./")) // as those of Base do
        frame.file += strlen("./");
    uint32_t row = table_intern(&symbolizer->frames,
                                &(struct mapping){symbolizer->sought_id, .place = symbolizer->found++});
    if (row != NO_ID)
        ((struct mapping *)table_row(&symbolizer->frames, row))->in_profile =
            profile_intern_frame(symbolizer->profile, frame);
    free(plain);
}

static struct module *module_of(struct frame raw) {
    uint32_t known = modules.count;
    uint32_t id = table_intern(&modules, &(struct module){raw.file, .fingerprint = raw.name});
    struct module *module = id == NO_ID ? NULL : table_row(&modules, id);
    if (module && id == known) {
        module->index = elf_index_new(raw.file, raw.name);
        module->lacks_lines =
            !module->index || !hook_is_allowed(HOOK_DWARF) || rule_matches(RUNTIME_FILES, raw.file);
    }
    return module;
}

// The compiler's copies of a function, such as "f.isra.0" and "f.cold", are that function. The name of a
// Fortran submodule has a dot too.
static void cut_suffix(char *symbol) {
    char *own = strstr(symbol, "_MOD_") ? strstr(symbol, "_MOD_") : strrchr(symbol, ':');
    own = own ? own : symbol;
    if (*own != '.')
        own[strcspn(own, ".@")] = '\0';
}

static void read_symbol(void *argument) {
    struct symbolizer *symbolizer = argument;
    struct frame raw = symbolizer->sought;
    struct module *module = symbolizer->module = module_of(raw);
    const struct elf_index *index = module ? module->index : NULL;
    // An offset is the same wherever the library was loaded, so that processes merge.
    if (!index || !elf_index_symbol(index, raw.line, symbolizer->symbol, sizeof symbolizer->symbol))
        (void)snprintf(symbolizer->symbol, sizeof symbolizer->symbol, "%s+0x%x", basename(raw.file),
                       index ? elf_index_function_start(index, raw.line) : raw.line);
    else
        cut_suffix(symbolizer->symbol);
    if (module && !module->lacks_lines)
        module->lacks_lines =
            !debug_file_find(raw.file, elf_index_debug_clues(index), &symbolizer->question.file);
}

// A mangled symbol names its function as it is named without debug information.
static void add_lines(struct symbolizer *symbolizer, const struct dwarf_answer *answer) {
    const char *library = symbolizer->sought.file;
    const char *text = answer->text;
    if (answer->count && *text && !starts_with(symbolizer->symbol, "_Z")) {
        (void)snprintf(symbolizer->symbol, sizeof symbolizer->symbol, "%.*s", MAX_MANGLED_LENGTH, text);
        cut_suffix(symbolizer->symbol);
    }
    for (uint32_t i = 0; i < answer->count; i++) {
        const char *name = i || answer->is_julia ? text : symbolizer->symbol;
        const char *file = text + strlen(text) + 1;
        text = file + strlen(file) + 1;
        if (*name && *file && answer->is_julia)
            add_frame(symbolizer, (struct frame){name, file, answer->lines[i], .kind = FRAME_JULIA});
        else if (*name)
            add_frame(symbolizer, *file ? (struct frame){name, file, answer->lines[i], FRAME_NATIVE, library}
                                        : (struct frame){name, library, .kind = FRAME_NATIVE});
    }
}

static void name_native(struct symbolizer *symbolizer) {
    pthread_mutex_lock(&lock);
    file_thread_run(read_symbol, symbolizer);
    if (symbolizer->module && !symbolizer->module->lacks_lines) {
        const struct dwarf_answer *answer;
        symbolizer->question.address = symbolizer->sought.line;
        enum lookup lookup = dwarf_client_ask(&symbolizer->question, &answer);
        symbolizer->module->lacks_lines = lookup == LOOKUP_FAILED;
        symbolizer->awaits_lines = symbolizer->awaits_lines || lookup == LOOKUP_LATE;
        if (lookup == LOOKUP_DONE)
            add_lines(symbolizer, answer);
    }
    last_use_ns = clock_ns(CLOCK_MONOTONIC);
    pthread_mutex_unlock(&lock);
    if (!symbolizer->found)
        add_frame(symbolizer,
                  (struct frame){symbolizer->symbol, symbolizer->sought.file, .kind = FRAME_NATIVE});
}

static void name_compiled(void *argument) {
    struct symbolizer *symbolizer = argument;
    capture_runtime()->name_code(strtoull(symbolizer->sought.name, NULL, 16), symbolizer->sought.line,
                                 add_frame, symbolizer);
}

static void name_frame(struct symbolizer *symbolizer, uint32_t catalog_frame) {
    struct frame raw = symbolizer->sought = *profile_frame(catalog_lock(), catalog_frame);
    catalog_unlock();
    symbolizer->sought_id = catalog_frame;
    symbolizer->found = 0;
    if (raw.kind != FRAME_NATIVE)
        add_frame(symbolizer, raw);
    else if (symbolizer->reads_symbols && *raw.file)
        name_native(symbolizer);
    else if (symbolizer->reads_symbols && *raw.name)
        file_thread_run(name_compiled, symbolizer);
    if (!symbolizer->found)
        add_frame(symbolizer, (struct frame){"[unknown code]", "", .kind = FRAME_NATIVE});
}

size_t symbolizer_frames(struct symbolizer *symbolizer, uint32_t catalog_frame, uint32_t *frames,
                         size_t room) {
    const struct mapping first = {.in_catalog = catalog_frame};
    uint32_t row = table_find(&symbolizer->frames, &first);
    if (row == NO_ID) {
        name_frame(symbolizer, catalog_frame);
        row = table_find(&symbolizer->frames, &first);
    }
    size_t count = 0;
    for (; row < symbolizer->frames.count && count < room; row++) {
        const struct mapping *mapping = table_row(&symbolizer->frames, row);
        if (mapping->in_catalog != catalog_frame)
            break;
        if (mapping->in_profile == NO_ID)
            return 0;
        frames[count++] = mapping->in_profile;
    }
    return count;
}

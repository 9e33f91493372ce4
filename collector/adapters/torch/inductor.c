#include "collector/adapters/torch/inductor.h"

#include "base/prefix.h"
#include "collector/adapters/torch/traced_lines.h"
#include "collector/host/warn.h"
#include "collector/stacks/catalog.h"
#include "collector/stacks/python/api.h"
#include "stackmerge/model/module_frame.h"

#include <stdatomic.h>
#include <stdlib.h>

#define FILE_START "  File \""
#define MODULE_START "  Module \"" // as inductor_patch.py writes it

enum { MAX_TRACED_FRAMES = 256 };

extern const char inductor_patch_source[];

// Its name is "c" and a hash, 52 characters in all.
bool inductor_wrote(struct python_text file) {
    enum { TAIL = sizeof "/" + 52 + sizeof ".py" - 2 };
    if (file.length < TAIL)
        return false;
    const char *tail = file.data + (file.length - TAIL) * file.width; // low bytes come first
    for (size_t i = 1; i < TAIL; i++)
        if (tail[i * file.width] == '/')
            return false;
    return tail[0] == '/' && tail[file.width] == 'c';
}

// Of the last stretch that begins at or before the line.
static const char *find_traceback(struct python_reader *reader, const char *torch,
                                  const struct frame *frame) {
    static const char *cache_class; // it lives as long as PyTorch does
    if (!cache_class) {
        const char *inductor = python_read_attribute(reader, torch, "_inductor");
        cache_class = python_read_attribute(reader, python_read_attribute(reader, inductor, "codecache"),
                                            "PyCodeCache");
    }
    const char *map =
        python_read_item(reader, python_read_attribute(reader, cache_class, "linemaps"), frame->file);
    const char *starts = python_read_list(reader, map, 0);
    size_t low = 0;
    for (size_t high = python_read_length(reader, starts); low < high;) {
        size_t middle = low + (high - low) / 2;
        if (python_read_number(reader, python_read_tuple(reader, starts, middle)) <= frame->line)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? python_read_tuple(reader, python_read_list(reader, map, 1), low - 1) : NULL;
}

// Ends `text` where `separator` is, and returns what follows that; or NULL.
static char *split(char *text, const char *separator) {
    char *at = text ? strstr(text, separator) : NULL;
    if (at)
        *at = '\0';
    return at ? at + strlen(separator) : NULL;
}

// Paths begin at a variable of the compiled function. If that is a module that was called, its path is empty.
// It is the running module if that has its class, or else such a child as the first path names.
static uint32_t push_module(struct profile *catalog, uint32_t stack, char *path, bool is_first,
                            struct frame *base) {
    const char *class = split(path, "\", ");
    if (!class)
        return stack;
    struct module_name name;
    if (is_first && (*path ? profile_find_frame(catalog, module_child(base, path, class, &name)) == NO_ID
                           : strcmp(module_class(base).text, class) != 0)) {
        uint32_t root = profile_intern_frame(catalog, module_root(*path ? "Module" : class));
        *base = root == NO_ID ? *base : *profile_frame(catalog, root);
        stack = profile_intern_stack(catalog, stack, root);
    }
    return *path ? profile_push_frame(catalog, stack, module_child(base, path, class, &name)) : stack;
}

struct traceback {
    char text[MAX_PYTHON_TEXT];
    char *modules[MAX_TRACED_FRAMES];
    struct frame frames[MAX_TRACED_FRAMES];
    size_t module_count, frame_count;
};

// Returns false if a line is no longer in its file. The text of each follows it, if it has any.
static bool parse(struct python_reader *reader, const char *torch, struct traceback *traceback) {
    traceback->module_count = traceback->frame_count = 0;
    const char *unchecked = NULL;
    for (char *line = traceback->text, *next; line; line = next) {
        next = split(line, "\n");
        if (starts_with(line, MODULE_START) && traceback->module_count < MAX_TRACED_FRAMES) {
            traceback->modules[traceback->module_count++] = line + strlen(MODULE_START);
        } else if (starts_with(line, FILE_START) && traceback->frame_count < MAX_TRACED_FRAMES) {
            char *number = split(line, "\", line ");
            const char *function = split(number, ", in ");
            unchecked = function ? line + strlen(FILE_START) : NULL;
            if (function)
                traceback->frames[traceback->frame_count++] =
                    python_frame_named(function, unchecked, (uint32_t)strtoul(number, NULL, 10));
        } else if (unchecked && *line) {
            struct frame *frame = &traceback->frames[traceback->frame_count - 1];
            frame->line = traced_line_find(reader, torch, unchecked, frame->line, line);
            unchecked = NULL;
            if (!frame->line)
                return false;
        }
    }
    return traceback->frame_count > 0;
}

uint32_t inductor_source(struct python_reader *reader, const char *globals, const struct frame *frame,
                         uint32_t module) {
    static struct traceback traceback;
    const char *torch = python_read_item(reader, globals, "torch");
    if (!python_read_text(reader, find_traceback(reader, torch, frame), traceback.text,
                          sizeof traceback.text) ||
        !parse(reader, torch, &traceback))
        return ROOT_STACK;
    struct profile *catalog = catalog_lock();
    struct frame base = *profile_leaf(catalog, module == NO_ID ? ROOT_STACK : module);
    uint32_t stack = profile_push_marker(catalog, ROOT_STACK, MARKER_COMPILED);
    for (size_t i = 0; i < traceback.module_count && module != NO_ID; i++)
        stack = push_module(catalog, stack, traceback.modules[i], i == 0, &base);
    for (size_t i = 0; i < traceback.frame_count; i++)
        stack = profile_push_frame(catalog, stack, traceback.frames[i]);
    catalog_unlock();
    return stack;
}

void *inductor_patch(void *result) {
    static atomic_bool is_done;
    if (is_done || !python_api.dict_item(python_api.modules(), "torch._inductor.codegen.wrapper") ||
        atomic_exchange(&is_done, true))
        return result;
    enum { FILE_INPUT = 257 };
    void *code = python_api.compile(inductor_patch_source, "<cuflame>", FILE_INPUT);
    void *globals = code ? python_api.build_value("{ss}", "__name__", "cuflame") : NULL;
    void *outcome = globals ? python_api.evaluate(code, globals, globals) : NULL;
    python_api.release(outcome);
    python_api.release(globals);
    python_api.release(code);
    if (outcome)
        return result;
    if (python_api_clear_error()) {
        warn_user("this PyTorch's compiled kernels will have no modules, nor lines within CUDA graphs");
        return result;
    }
    python_api.release(result);
    return NULL;
}

#include "collector/stacks/julia/julia.h"

#include "base/hash.h"
#include "base/prefix.h"
#include "base/source_file.h"
#include "collector/host/loaded_objects.h"
#include "collector/host/warn.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define TOP_LEVEL "top-level scope"

// struct code_frame and struct root_frame are internal. They are the same in these.
enum { OLDEST_MINOR = 10, NEWEST_MINOR = 12 };

// jl_frame_t
struct code_frame {
    char *function, *file;
    int line;
    void *method;
    int is_from_c, is_inlined;
};

// jl_gcframe_t: a task's list of the frames that hold objects.
struct root_frame {
    size_t flags_and_count;
    const struct root_frame *caller;
};

enum { IS_INTERPRETED = 2 };

static struct {
    const struct root_frame *const *(*roots)(void); // NULL on a thread that is not Julia's
    void *(*current_task)(void);
    void (*task_stack)(void *task, char **active_start, char **active_end, char **start, char **end);
    int (*function_info)(struct code_frame **frames, uintptr_t address, int skips_c, int skips_inlined);
    const char *const *file; // of the latest top-level statement. It is never freed
    const int *line;
} julia;

static atomic_bool is_found, warned;

static void *find_symbol(const char *name, bool *has_all) {
    void *symbol = dlsym(RTLD_DEFAULT, name);
    *has_all = *has_all && symbol;
    return symbol;
}

static bool find_functions(void) {
    struct object internal;
    bool has_all = objects_find_named("libjulia-internal", &internal);
    julia.roots = find_symbol("jl_get_pgcstack", &has_all);
    julia.current_task = find_symbol("jl_get_current_task", &has_all);
    julia.task_stack = find_symbol("jl_active_task_stack", &has_all);
    julia.function_info = find_symbol("jl_getFunctionInfo", &has_all);
    julia.file = has_all ? object_variable(&internal, "jl_filename") : NULL;
    julia.line = has_all ? object_variable(&internal, "jl_lineno") : NULL;
    return julia.file && julia.line;
}

// Of Python and Julia in one process, the one that is the program calls the other.
static bool is_guest_of_python(void) {
    return dlsym(RTLD_DEFAULT, "Py_GetVersion") && !starts_with(program_invocation_short_name, "julia");
}

static bool julia_find(void) {
    if (is_found || warned)
        return is_found;
    const char *(*get_version)(void) = dlsym(RTLD_DEFAULT, "jl_ver_string");
    if (get_version && !is_guest_of_python()) {
        const char *version = get_version();
        long minor = starts_with(version, "1.") ? strtol(version + strlen("1."), NULL, 10) : 0;
        is_found = minor >= OLDEST_MINOR && minor <= NEWEST_MINOR && find_functions();
        if (!is_found && !atomic_exchange(&warned, true))
            warn_user("no Julia frames: cuflame reads Julia 1.%d to 1.%d, and this is %s", OLDEST_MINOR,
                      NEWEST_MINOR, version);
    }
    dlerror(); // the program's next dlerror must not return our error
    return is_found;
}

static void julia_walk(struct runtime_stack *stack) {
    const struct root_frame *const *roots = julia.roots();
    const struct root_frame *frame = roots ? *roots : NULL;
    while (frame && !(frame->flags_and_count & IS_INTERPRETED))
        frame = frame->caller;
    const char *file = __atomic_load_n(julia.file, __ATOMIC_RELAXED);
    int line = __atomic_load_n(julia.line, __ATOMIC_RELAXED);
    stack->statement = (uint32_t)line;
    stack->frame_count = frame && file && line > 0;
    stack->frames[0] = (struct runtime_frame){file, (uintptr_t)frame, (uint32_t)line};
    stack->hash = stack->frame_count ? hash_mix((uintptr_t)file, (uint64_t)line) : 0;
}

static void julia_release(__attribute__((unused)) struct runtime_stack *stack) {}

static bool julia_describe(const struct runtime_frame *from,
                           __attribute__((unused)) struct runtime_names *names, struct frame *frame) {
    *frame = (struct frame){TOP_LEVEL, from->raw, from->line, .kind = FRAME_JULIA};
    return true;
}

// Where a compiled statement is a macro's, such as `@time main()`, Julia gives it lines of the macro's file.
static bool has_macro(const char *path, uint32_t number) {
    struct source_file file;
    if (!number || !source_file_read(path, &file))
        return false;
    const char *line = file.text.data;
    while (--number && *line)
        line = strchrnul(line, '\n') + (strchr(line, '\n') != NULL);
    bool has_one = line[strcspn(line, "@#\n")] == '@';
    free(file.text.data);
    return has_one;
}

// The wrappers through which it calls its functions have no source.
static void julia_name_code(uintptr_t address, uint32_t statement,
                            void (*add)(void *context, struct frame frame), void *context) {
    struct code_frame *frames = NULL;
    for (int i = julia.function_info(&frames, address, false, false); i-- > 0;) {
        struct code_frame *each = &frames[i];
        if (each->function && each->file && strcmp(each->function, TOP_LEVEL) == 0 &&
            has_macro(each->file, statement))
            each->line = (int)statement;
        if (each->function && each->file && each->line > 0 && !each->is_from_c)
            add(context,
                (struct frame){each->function, each->file, (uint32_t)each->line, .kind = FRAME_JULIA});
        free(each->function);
        free(each->file);
    }
    free(frames);
}

static bool julia_find_task_stack(uintptr_t *low, uintptr_t *high) {
    char *bounds[4] = {0};
    if (julia.roots())
        julia.task_stack(julia.current_task(), &bounds[0], &bounds[1], &bounds[2], &bounds[3]);
    *low = (uintptr_t)bounds[2];
    *high = (uintptr_t)bounds[3];
    return *low < *high;
}

const struct runtime julia_runtime = {HOOK_JULIA,
                                      "libjulia",
                                      julia_find,
                                      julia_walk,
                                      julia_release,
                                      julia_describe,
                                      .name_code = julia_name_code,
                                      julia_find_task_stack};

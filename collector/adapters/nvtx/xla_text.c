#include "collector/adapters/nvtx/xla_text.h"

#include "base/prefix.h"
#include "collector/stacks/insertion.h"
#include "collector/stacks/python/frames.h"
#include "stackmerge/model/module_frame.h"
#include "stackmerge/rules/framework.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/param.h>

enum { MAX_DEPTH = 256, MAX_OPERATION_NAME = 1024 };

void xla_title_value(const char *title, const char *key, char *value, size_t size) {
    static const char *const ends[] = {",hlo_op=", ",hlo_module=", ",program_id=", ",unique_hlo_op_id=", "#"};
    const char *start = strstr(title, key);
    (void)snprintf(value, size, "%s", start ? start + strlen(key) : "");
    for (size_t i = 0; i < sizeof ends / sizeof *ends; i++)
        if (strstr(value, ends[i]))
            *strstr(value, ends[i]) = '\0';
}

static const char *next_line(const char *line) {
    line += strcspn(line, "\n");
    return line + (*line != '\0');
}

// What follows its function: the rest of an operation's name, or nothing.
static const char *operation_of(const char *line) {
    const char *end = line + strcspn(line, "]\n");
    return end + strspn(end, "] ");
}

static size_t scope_length(const char *operation) {
    const char *slash = memrchr(operation, '/', strcspn(operation, "\n"));
    return slash ? (size_t)(slash - operation) + 1 : 0;
}

static bool is_innermost(const char *line) {
    return strspn(line, "-") >= MAX(strspn(next_line(line), "-"), 1);
}

// Constants and casts that were fused in bear the names of distant operations. So the one that XLA has named
// the whole after comes first, and then one of the scope that most are in.
static size_t rank_of(const char *line, const char *locations, const char *own_name) {
    const char *operation = operation_of(line);
    size_t length = strcspn(operation, "\n");
    const char *tail = strlen(own_name) >= length ? own_name + strlen(own_name) - length : NULL;
    if (tail && length && (tail == own_name || tail[-1] == '/') && strncmp(tail, operation, length) == 0)
        return MAX_XLA_TEXT + length;
    size_t alike = 1;
    size_t scope = scope_length(operation);
    for (const char *other = locations; *other; other = next_line(other))
        alike += is_innermost(other) && scope_length(operation_of(other)) == scope &&
                 strncmp(operation_of(other), operation, scope) == 0;
    return alike;
}

// Cuts the tree of tracebacks down to one.
static void choose_traceback(char *locations, const char *own_name) {
    const char *path[MAX_DEPTH];
    const char *chosen[MAX_DEPTH];
    size_t known = 0;
    size_t length = 0;
    size_t highest = 0;
    for (const char *line = locations; *line; line = next_line(line)) {
        size_t depth = strspn(line, "-");
        if (!depth || depth > known + 1 || depth > MAX_DEPTH)
            continue;
        path[depth - 1] = line + depth + (line[depth] == ' ');
        known = depth;
        size_t rank = is_innermost(line) ? rank_of(line, locations, own_name) : 0;
        if (rank > highest) {
            highest = rank;
            length = depth;
            memcpy((void *)chosen, (void *)path, depth * sizeof *path);
        }
    }
    for (size_t i = 0; i < length; i++) {
        size_t size = (size_t)(next_line(chosen[i]) - chosen[i]);
        locations = (char *)memmove(locations, chosen[i], size) + size;
    }
    *locations = '\0';
}

static void unescape(char *text) {
    char *out = text;
    for (; *text; text++) {
        bool is_escape = starts_with(text, "&lt;") || starts_with(text, "&gt;");
        *out++ = (char)(!is_escape ? *text : text[1] == 'l' ? '<' : '>');
        text += is_escape ? strlen("lt;") : 0;
    }
    *out = '\0';
}

// "file:line:column[function] operation", of which the last three may be missing. It cuts up `line`.
static bool read_frame(char *line, struct frame *frame, const char **operation) {
    for (char *colon = line; (colon = strchr(colon, ':')); colon++) {
        char *end;
        unsigned long number = strtoul(colon + 1, &end, 10);
        end += *end == ':' ? 1 + strspn(end + 1, "0123456789") : 0;
        if (!isdigit((unsigned char)colon[1]) || !strchr("[ ", *end))
            continue;
        char *function = *end == '[' ? end + 1 : NULL;
        end += function ? strcspn(end, "]") : 0;
        *operation = end + strspn(end, "] ");
        *colon = *end = '\0';
        *frame = python_frame_named(function ? function : "?", line, (uint32_t)number);
        return true;
    }
    return false;
}

// XLA names the module of `<lambda>` "jit__lambda".
static bool is_jitted_function(const char *module, const char *function) {
    module += strcspn(module, "_");
    for (;; module++, function++) {
        module += strspn(module, "_");
        function += strspn(function, "_<>");
        if (*module != *function || !*module)
            return *module == *function;
    }
}

// A part of a name is a scope, perhaps within transformations: "transpose(jvp(Model))". Returns the name of
// the module that it is, or NULL. flax adds any method but __call__.
static char *module_in(char *part) {
    char *name = strrchr(part, '(') ? strrchr(part, '(') + 1 : part;
    if (strstr(part, "jit(") || strstr(part, "pmap(") || (!isalpha((unsigned char)*name) && *name != '_') ||
        strpbrk(name, ",<>"))
        return NULL;
    name[strcspn(name, ".)")] = '\0';
    return rule_matches(CONTROL_SCOPES, name) ? NULL : name;
}

// The last part is the operation itself.
static uint32_t push_modules(struct profile *catalog, uint32_t stack, char *name) {
    struct frame outer = {0};
    const char *last = "";
    for (char *part = strsep(&name, "/"); name && stack != NO_ID; part = strsep(&name, "/")) {
        const char *module = module_in(part);
        if (!module || strcmp(module, last) == 0)
            continue;
        struct module_name text;
        stack = profile_push_frame(
            catalog, stack, outer.name ? module_child(&outer, module, "", &text) : module_root(module));
        outer = stack == NO_ID ? outer : *profile_leaf(catalog, stack);
        last = module;
    }
    return stack;
}

// A traceback begins where the function was first called. Later calls come from elsewhere, so only the part
// within it is kept; and of jnp's own functions, nothing.
uint32_t xla_origin(const struct xla_source *source) {
    char *text;
    if (asprintf(&text, "%s\n%s", source->common_locations, source->locations) < 0)
        return 0;
    char *own = text + strlen(source->common_locations) + 1;
    unescape(own);
    choose_traceback(own, source->own_name);
    bool has_frames = *own;
    unescape(text);
    char module[MAX_MODULE_NAME];
    xla_title_value(source->module_title, "hlo_module=", module, sizeof module);
    struct frame *frames = malloc(MAX_DEPTH * sizeof *frames);
    size_t count = 0;
    size_t first = MAX_DEPTH;
    const char *operation = "";
    for (char *rest = frames && has_frames ? text : NULL; rest && count < MAX_DEPTH;) {
        if (!read_frame(strsep(&rest, "\n"), &frames[count], &operation))
            continue;
        first = first > count && is_jitted_function(module, frame_function(&frames[count])) ? count : first;
        count++;
    }
    char name[MAX_OPERATION_NAME];
    xla_title_value(source->module_title, "prefix=", name, sizeof name / 2);
    size_t length = strlen(name);
    name[length++] = '/';
    xla_title_value(source->title, "name=", name + length, sizeof name - length);
    length = strlen(name);
    (void)snprintf(name + length, sizeof name - length, "%s%s", *operation ? "/" : "", operation);

    struct profile *catalog = catalog_lock();
    uint32_t stack = profile_push_marker(catalog, ROOT_STACK,
                                         strstr(name, "transpose(") ? MARKER_FORWARD : MARKER_COMPILED);
    if (strstr(name, "rematted_computation"))
        stack = profile_push_marker(catalog, stack, MARKER_RECOMPUTED);
    uint32_t markers = stack;
    stack = push_modules(catalog, stack, name);
    for (size_t i = first == MAX_DEPTH && stack != markers ? 0 : first; i < count; i++)
        stack = profile_push_frame(catalog, stack, frames[i]);
    catalog_unlock();
    free(frames);
    free(text);
    return stack == markers ? 0 : insertion_new(stack, 0);
}

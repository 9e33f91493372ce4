#include "stackmerge/view/view.h"

#include "base/prefix.h"
#include "base/string_table.h"
#include "stackmerge/model/shape.h"
#include "stackmerge/rules/familiar_name.h"
#include "stackmerge/rules/frame_role.h"
#include "stackmerge/rules/framework.h"
#include "stackmerge/view/kernel_name.h"
#include "stackmerge/view/module_view.h"
#include "stackmerge/view/short_name.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const view_kind_names[VIEW_KINDS] = {"default", "python", "native", "all", "modules"};

struct shown_frame {
    char *name, *brief;
    enum frame_role role;
    bool has_line, is_claimed, captures_graphs;
};

struct view {
    const struct profile *profile;
    enum view_kind kind;
    uint32_t frame_count;
    struct shown_frame *frames;
    struct string_table kernel_names;
    struct module_view *modules; // only for that kind
    uint32_t path[MAX_STACK_DEPTH];
};

static const char *prefix_of(enum frame_kind kind) {
    return frame_kind_is_operation(kind) ? GPU_PREFIX : kind == FRAME_RANGE ? RANGE_PREFIX : "";
}

static char *display_name(const struct frame *frame, enum view_kind kind, const char *brief, bool has_line) {
    const char *name = kind == VIEW_ALL ? frame->name : brief;
    const char *slash = strrchr(frame->file, '/');
    bool is_shortened_kernel = kind != VIEW_ALL && frame->kind == FRAME_KERNEL;
    char *kernel = is_shortened_kernel ? kernel_name_new(frame, brief) : NULL;
    char *text;
    int length;
    if (has_line)
        length = asprintf(&text, "%s:%s:%u", slash ? slash + 1 : frame->file, name, frame->line);
    else if (is_shortened_kernel)
        length = kernel ? asprintf(&text, GPU_PREFIX "%s", kernel) : -1;
    else if (frame->kind == FRAME_AFTER || frame->kind == FRAME_AFTER_WAIT)
        length = asprintf(&text, "[after %s%s]", frame->kind == FRAME_AFTER_WAIT ? "a wait at " : "", name);
    else
        length = asprintf(&text, "%s%s", prefix_of(frame->kind), name);
    free(kernel);
    return length < 0 ? NULL : text;
}

static bool describe(struct view *view, uint32_t id) {
    const struct frame *frame = profile_frame(view->profile, id);
    char *brief = strdup(frame->name);
    if (!brief)
        return false;
    if (frame->kind == FRAME_NATIVE || frame->kind == FRAME_KERNEL)
        short_name(frame->name, brief);
    enum frame_role role = frame_role(frame, brief);
    if (frame->kind == FRAME_KERNEL || (frame->kind == FRAME_NATIVE && view->kind == VIEW_DEFAULT))
        familiar_name(brief, frame->kind);
    if (frame->kind == FRAME_KERNEL)
        string_table_intern(&view->kernel_names, brief);
    char *name = view->modules ? module_view_name(view->modules, id) : NULL;
    // By default a library's operation is one box, whether or not that library has debug information.
    bool has_line = frame_is_line(frame) && (frame->kind != FRAME_NATIVE || role == ROLE_USER ||
                                             view->kind == VIEW_NATIVE || view->kind == VIEW_ALL);
    view->frames[id] =
        (struct shown_frame){name ? name : display_name(frame, view->kind, brief, has_line),
                             brief,
                             role,
                             has_line,
                             role == ROLE_USER && frame_is_claimed(frame),
                             frame->kind == FRAME_PYTHON && rule_matches_pair(GRAPH_CAPTURES, frame)};
    if (!view->frames[id].name)
        free(brief);
    return view->frames[id].name != NULL;
}

bool view_catch_up(struct view *view) {
    uint32_t count = profile_sizes(view->profile).frames;
    if (count == view->frame_count)
        return true;
    struct shown_frame *frames = realloc(view->frames, count * sizeof *frames);
    view->frames = frames ? frames : view->frames;
    while (frames && view->frame_count < count && describe(view, view->frame_count))
        view->frame_count++;
    return view->frame_count == count;
}

struct view *view_new(const struct profile *profile, enum view_kind kind) {
    struct view *view = malloc(sizeof *view);
    if (!view)
        return NULL;
    view->profile = profile;
    view->kind = kind;
    view->frame_count = 0;
    view->frames = NULL;
    string_table_init(&view->kernel_names, SIZE_MAX);
    view->modules = kind == VIEW_MODULES ? module_view_new(profile) : NULL;
    if ((view->modules || kind != VIEW_MODULES) && view_catch_up(view))
        return view;
    view_free(view);
    return NULL;
}

void view_free(struct view *view) {
    if (!view)
        return;
    for (uint32_t id = 0; id < view->frame_count; id++) {
        free(view->frames[id].name);
        free(view->frames[id].brief);
    }
    free(view->frames);
    module_view_free(view->modules);
    string_table_clear(&view->kernel_names);
    free(view);
}

// The stack of a call or a gap does not say which kernel it was.
static bool is_named_as_kernel(const struct view *view, uint32_t frame, uint32_t callee, uint32_t leaf) {
    const char *name = view->frames[frame].brief;
    if (profile_frame(view->profile, leaf)->kind == FRAME_KERNEL)
        return strcmp(name, view->frames[leaf].brief) == 0;
    const char *called = view->frames[callee].brief;
    return (starts_with(called, "__") || starts_with(called, "cudaLaunch")) &&
           string_table_find(&view->kernel_names, name) != NO_ID;
}

// For each kernel nvcc makes a host function of the same name, which calls the runtime. Nobody wrote that,
// nor the line with which multiprocessing starts a child, nor a compiled one whose source follows.
static enum frame_role role_within(const struct view *view, uint32_t frame, uint32_t callee, uint32_t leaf) {
    if (strcmp(view->frames[callee].brief, "spawn_main") == 0 &&
        strcmp(profile_frame(view->profile, frame)->file, "<string>") == 0)
        return ROLE_PLUMBING;
    if (profile_frame(view->profile, callee)->kind == FRAME_MARKER &&
        strcmp(view->frames[callee].brief, MARKER_COMPILED) == 0 &&
        rule_matches(COMPILED_FILES, profile_frame(view->profile, frame)->file))
        return ROLE_PLUMBING;
    bool stub = view->frames[frame].role == ROLE_USER &&
                profile_frame(view->profile, frame)->kind == FRAME_NATIVE &&
                profile_frame(view->profile, callee)->kind == FRAME_NATIVE &&
                view->frames[callee].role == ROLE_PLUMBING && is_named_as_kernel(view, frame, callee, leaf);
    return stub ? ROLE_PLUMBING : view->frames[frame].role;
}

// Operators call operators, and API functions their own library's. The outermost is the one that was asked
// for, so only that shows, until other visible code starts a new chain.
static size_t keep_readable(const struct view *view, uint32_t *path, size_t depth) {
    size_t kept = 0;
    enum frame_role last = ROLE_PLUMBING;
    for (size_t i = 0; i < depth; i++) {
        enum frame_role role = role_within(view, path[i], path[i + 1 < depth ? i + 1 : i], path[depth - 1]);
        bool nested = role == last && (role == ROLE_OPERATOR || role == ROLE_ENTRY_POINT);
        if (role != ROLE_PLUMBING && !nested) {
            path[kept++] = path[i];
            last = profile_frame(view->profile, path[i])->kind == FRAME_RANGE ? last : role;
        }
    }
    return kept;
}

static size_t drop_kind(const struct view *view, uint32_t *path, size_t depth, bool keeps_native) {
    size_t kept = 0;
    for (size_t i = 0; i < depth; i++) {
        enum frame_kind kind = profile_frame(view->profile, path[i])->kind;
        if (keeps_native ? !frame_kind_is_runtime(kind) && kind != FRAME_MODULE : kind != FRAME_NATIVE)
            path[kept++] = path[i];
    }
    return kept;
}

size_t view_stack(struct view *view, uint32_t stack, const uint32_t **frames) {
    *frames = view->path;
    if (frame_is_shape(profile_leaf(view->profile, stack)))
        stack = profile_stack(view->profile, stack)->parent;
    if (view->modules)
        return module_view_stack(view->modules, stack, view_user_frame(view, stack), view->path);
    const struct stack *node = profile_stack(view->profile, stack);
    size_t depth = node->depth;
    for (; node->depth; node = profile_stack(view->profile, node->parent))
        view->path[node->depth - 1] = node->frame;
    if (view->kind == VIEW_DEFAULT)
        return keep_readable(view, view->path, depth);
    if (view->kind == VIEW_ALL)
        return depth;
    return drop_kind(view, view->path, depth, view->kind == VIEW_NATIVE);
}

const char *view_name(const struct view *view, uint32_t frame) {
    return view->frames[frame].name;
}

const char *view_bare_name(const struct view *view, uint32_t frame) {
    return view_name(view, frame) + strlen(prefix_of(profile_frame(view->profile, frame)->kind));
}

bool view_shows_line(const struct view *view, uint32_t frame) {
    return view->frames[frame].has_line;
}

bool view_is_users(const struct view *view, uint32_t frame) {
    return view->frames[frame].role == ROLE_USER;
}

bool view_is_operator(const struct view *view, uint32_t frame) {
    return view->frames[frame].role == ROLE_OPERATOR;
}

bool view_is_plumbing(const struct view *view, uint32_t frame) {
    return view->frames[frame].role == ROLE_PLUMBING;
}

uint32_t view_operator_frame(struct view *view, uint32_t stack) {
    const uint32_t *frames;
    for (size_t depth = view_stack(view, stack, &frames); depth && !view_is_users(view, frames[depth - 1]);)
        if (view_is_operator(view, frames[--depth]))
            return frames[depth];
    return NO_ID;
}

// Of a graph's node, the part that replayed it. Any other stack is returned whole.
static const struct stack *replaying_part(const struct profile *profile, const struct stack *stack) {
    for (const struct stack *node = stack; node->depth; node = profile_stack(profile, node->parent))
        if (frame_is_marker(profile_frame(profile, node->frame), MARKER_CAPTURED))
            return node;
    return stack;
}

uint32_t view_user_frame(const struct view *view, uint32_t stack) {
    const struct stack *node = profile_stack(view->profile, stack);
    uint32_t leaf = node->frame;
    uint32_t native = NO_ID;
    for (uint32_t callee = leaf; node->depth;
         callee = node->frame, node = profile_stack(view->profile, node->parent)) {
        if (view->frames[node->frame].captures_graphs)
            node = replaying_part(view->profile, node);
        if (role_within(view, node->frame, callee, leaf) != ROLE_USER)
            continue;
        if (frame_kind_is_runtime(profile_frame(view->profile, node->frame)->kind))
            return node->frame;
        native = native == NO_ID ? node->frame : native;
        if (view->frames[node->frame].is_claimed)
            return native;
    }
    return native;
}

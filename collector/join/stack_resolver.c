#include "collector/join/stack_resolver.h"

#include "base/prefix.h"
#include "collector/join/stack_path.h"
#include "collector/launch/ranges/names.h"
#include "collector/stacks/catalog.h"
#include "collector/stacks/symbols/symbolizer.h"
#include "stackmerge/model/task_notes.h"
#include "stackmerge/rules/call_role.h"
#include "stackmerge/rules/frame_role.h"
#include "stackmerge/rules/framework.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    RUNTIME_FRAMES = 4, // the runtime's function is among so many above the driver's
    MAX_RESOLVED = 1 << 20,
    MAX_CAPTURE_NODES = 500000,
    MAX_RANGE_NODES = 400000,      // each range has its own copy of all the frames below it
    MAX_NODES_FOR_LAYERS = 700000, // of all the profile's. So has each layer
};

struct resolved {
    uint32_t root, in_catalog; // the key
    uint32_t in_profile;
    uint32_t traffic;
    struct allocator allocator;
    bool lacks_ranges;
};

struct stack_resolver {
    struct profile *profile;
    struct symbolizer *symbolizer;
    struct table resolved;
    struct stack_path own, opening;
    uint32_t capture_nodes, range_nodes; // of the profile
    uint32_t traffic;
    struct allocator allocator;
    bool lacked_ranges;
};

struct stack_resolver *stack_resolver_new(struct profile *profile, bool reads_symbols) {
    struct stack_resolver *resolver = malloc(sizeof *resolver);
    if (!resolver)
        return NULL;
    resolver->profile = profile;
    resolver->capture_nodes = resolver->range_nodes = 0;
    resolver->traffic = NO_ID;
    table_init(&resolver->resolved, offsetof(struct resolved, in_profile), sizeof(struct resolved), NO_ID);
    resolver->symbolizer = symbolizer_new(profile, reads_symbols);
    if (resolver->symbolizer)
        return resolver;
    free(resolver);
    return NULL;
}

void stack_resolver_free(struct stack_resolver *resolver) {
    if (!resolver)
        return;
    symbolizer_free(resolver->symbolizer);
    table_clear(&resolver->resolved);
    free(resolver);
}

// Its frames become the profile's. Returns whether all found room.
static bool read_path(struct stack_resolver *resolver, uint32_t stack, struct stack_path *path) {
    stack_path_read(path, stack);
    size_t left = path->depth;
    // They wait at the end, while those that they stand for fill it from the start.
    const uint32_t *end = path->frames + MAX_STACK_DEPTH;
    memmove(path->frames + MAX_STACK_DEPTH - left, path->frames, left * sizeof *path->frames);
    for (path->depth = 0; left; left--) {
        size_t count = symbolizer_frames(resolver->symbolizer, *(end - left), path->frames + path->depth,
                                         MAX_STACK_DEPTH - path->depth - left + 1);
        if (!count)
            return false;
        path->depth += count;
    }
    return true;
}

static size_t next_python(const struct profile *profile, const struct stack_path *path, size_t from) {
    while (from < path->depth && profile_frame(profile, path->frames[from])->kind != FRAME_PYTHON)
        from++;
    return from;
}

// How many of its frames the stack shares with the one that opened a range. The interpreter's native frames
// differ with what a line calls, so those count only below the last Python frame.
static size_t shared_depth(const struct profile *profile, const struct stack_path *own,
                           const struct stack_path *opening) {
    size_t i = 0;
    size_t j = 0;
    for (;; i++, j++) {
        size_t next_i = next_python(profile, own, i);
        size_t next_j = next_python(profile, opening, j);
        if (next_i == own->depth && next_j == opening->depth)
            break;
        if (next_i == own->depth)
            return i;
        if (next_j == opening->depth || own->frames[next_i] != opening->frames[next_j])
            return next_i;
        i = next_i;
        j = next_j;
    }
    for (; i < own->depth && j < opening->depth && own->frames[i] == opening->frames[j]; j++)
        i++;
    return i;
}

// A range that holds all of an origin comes before its marker, and not only before its first line.
static size_t before_origin(const struct profile *profile, const struct stack_path *own, size_t place) {
    for (size_t at = place; at-- > 0;) {
        const struct frame *frame = profile_frame(profile, own->frames[at]);
        if (frame_begins_origin(frame))
            return at;
        if (frame->kind != FRAME_MODULE && frame->kind != FRAME_MARKER)
            break;
    }
    return place;
}

// A callback for the runtime's launches would cost each 0.2 us, and its function is on the stack anyway.
static void name_launch(struct profile *profile, struct stack_path *path) {
    uint32_t *call = &path->frames[path->depth - 1];
    if (profile_frame(profile, *call)->kind != FRAME_CALL ||
        !starts_with(profile_frame(profile, *call)->name, "cuLaunch"))
        return;
    for (size_t above = 1; above <= RUNTIME_FRAMES && above < path->depth; above++) {
        const struct frame *frame = profile_frame(profile, *(call - above));
        const char *name = frame->name + strspn(frame->name, "_");
        if (frame->kind != FRAME_NATIVE || !starts_with(name, "cudaLaunch"))
            continue;
        char plain[64];
        (void)snprintf(plain, sizeof plain, "%.*s", (int)strcspn(name, "_<("), name);
        uint32_t renamed = profile_intern_frame(profile, (struct frame){plain, "", .kind = FRAME_CALL});
        *call = renamed == NO_ID ? *call : renamed;
        return;
    }
}

static struct frame catalog_frame(uint32_t id) {
    struct frame frame = *profile_frame(catalog_lock(), id);
    catalog_unlock();
    return frame;
}

static enum move move_of(const struct profile *profile, const struct stack_path *path) {
    enum move found = MOVE_NONE;
    for (size_t i = 0; i < path->depth + path->range_count; i++) {
        struct frame frame = i < path->depth ? *profile_frame(profile, path->frames[i])
                                             : catalog_frame(path->ranges[i - path->depth]);
        enum move move = frame_move(&frame);
        found = move > found ? move : found;
    }
    return found;
}

// A pool may get its segments from NCCL, or from a function in Python.
static struct allocator allocator_of(const struct profile *profile, const struct stack_path *path) {
    const struct frame *call = profile_frame(profile, path->frames[path->depth - 1]);
    if (call->kind != FRAME_CALL || call_role_of(call->name) != CALL_ALLOCATE)
        return (struct allocator){0};
    struct allocator allocator = {0};
    for (size_t i = path->depth; i-- && !allocator.pool;) {
        const struct frame *caller = profile_frame(profile, path->frames[i]);
        allocator.pool = (uint8_t)pool_of_caller(caller, call);
        allocator.is_library =
            !allocator.pool &&
            (allocator.is_library || rule_matches(SELF_ALLOCATING_FILES, frame_library(caller)));
    }
    return allocator;
}

static bool tables_go_by(const struct frame *frame) {
    return frame->kind == FRAME_MODULE || frame_is_marker(frame, MARKER_FORWARD) ||
           frame_is_marker(frame, MARKER_RECOMPUTED);
}

// Keeps what the tables go by: the modules and the backward pass, the user's innermost line, the ranges, and
// the call.
static uint32_t resolve_briefly(struct stack_resolver *resolver, uint32_t stack) {
    struct profile *profile = resolver->profile;
    const struct stack_path *own = &resolver->own;
    stack = profile_push_marker(profile, stack, MARKER_TRUNCATED);
    for (size_t i = 0; i < own->depth; i++)
        if (tables_go_by(profile_frame(profile, own->frames[i])))
            stack = profile_intern_stack(profile, stack, own->frames[i]);
    size_t user = own->depth;
    while (user && !frame_kind_is_runtime(profile_frame(profile, own->frames[user - 1])->kind))
        user--;
    enum frame_kind kind = user ? profile_frame(profile, own->frames[user - 1])->kind : FRAME_NATIVE;
    for (user = user ? user : own->depth; user; user--) {
        const struct frame *frame = profile_frame(profile, own->frames[user - 1]);
        if (frame->kind == kind && frame_role(frame, frame->name) == ROLE_USER)
            break;
    }
    if (user)
        stack = profile_intern_stack(profile, stack, own->frames[user - 1]);
    for (size_t i = 0; i < own->range_count; i++)
        stack = profile_push_frame(
            profile, stack, (struct frame){catalog_frame(own->ranges[i]).name, "", .kind = FRAME_RANGE});
    bool has_call = own->depth && profile_frame(profile, own->frames[own->depth - 1])->kind == FRAME_CALL;
    return has_call ? profile_intern_stack(profile, stack, own->frames[own->depth - 1]) : stack;
}

static uint32_t resolve(struct stack_resolver *resolver, uint32_t stack, uint32_t catalog_stack) {
    struct profile *profile = resolver->profile;
    struct stack_path *own = &resolver->own;
    if (!read_path(resolver, catalog_stack, own))
        return NO_ID;
    if (own->depth) {
        name_launch(profile, own);
        resolver->allocator = allocator_of(profile, own);
    }
    enum move move = stack == ROOT_STACK ? move_of(profile, own) : MOVE_NONE;
    if (move)
        stack = profile_push_marker(profile, stack, move_markers[move]);
    for (size_t i = 0; i < own->range_count; i++)
        resolver->lacked_ranges =
            resolver->lacked_ranges || strcmp(catalog_frame(own->ranges[i]).file, CUT_RANGES) == 0;
    if (own->has_insertions ? profile_sizes(profile).stacks >= MAX_NODES_FOR_LAYERS
                            : own->range_count && resolver->range_nodes >= MAX_RANGE_NODES)
        return resolve_briefly(resolver, stack);
    uint32_t known = profile_sizes(profile).stacks;
    size_t placed = 0;
    for (size_t i = 0; i < own->range_count; i++) {
        struct frame range = catalog_frame(own->ranges[i]);
        size_t above = read_path(resolver, range.line, &resolver->opening)
                           ? before_origin(profile, own, shared_depth(profile, own, &resolver->opening))
                           : 0;
        // A stack that found no room stays under [other].
        above =
            !above && own->depth && profile_frame(profile, *own->frames)->kind == FRAME_MARKER ? 1 : above;
        for (; placed < above; placed++)
            stack = profile_intern_stack(profile, stack, own->frames[placed]);
        stack = profile_push_frame(profile, stack, (struct frame){range.name, "", .kind = FRAME_RANGE});
    }
    for (; placed < own->depth; placed++)
        stack = profile_intern_stack(profile, stack, own->frames[placed]);
    resolver->range_nodes +=
        own->range_count && !own->has_insertions ? profile_sizes(profile).stacks - known : 0;
    return stack;
}

uint32_t stack_resolver_stack(struct stack_resolver *resolver, uint32_t root, uint32_t catalog_stack) {
    resolver->lacked_ranges = false;
    resolver->allocator = (struct allocator){0};
    resolver->traffic = NO_ID;
    if (symbolizer_catch_up(resolver->symbolizer) || resolver->resolved.count == MAX_RESOLVED)
        table_clear(&resolver->resolved);
    uint32_t known = resolver->resolved.count;
    uint32_t row = root == NO_ID ? NO_ID
                                 : table_intern(&resolver->resolved,
                                                &(struct resolved){root, .in_catalog = catalog_stack});
    if (row == NO_ID)
        return NO_ID;
    struct resolved *resolved = table_row(&resolver->resolved, row);
    if (row == known) {
        resolved->in_profile = resolve(resolver, root, catalog_stack);
        resolved->lacks_ranges = resolver->lacked_ranges;
        resolved->traffic = resolver->own.traffic;
        resolved->allocator = resolver->allocator;
    }
    resolver->allocator = resolved->allocator;
    resolver->traffic = resolved->traffic;
    resolver->lacked_ranges = resolved->lacks_ranges;
    return resolved->in_profile;
}

uint32_t stack_resolver_site(struct stack_resolver *resolver, struct launch_site site) {
    struct profile *profile = resolver->profile;
    uint32_t stack = stack_resolver_stack(resolver, ROOT_STACK, site.stack);
    if (stack == NO_ID || !profile_stack_is_under(profile, stack, MARKER_TRANSFER))
        return stack;
    const char *peer = profile_label_value(catalog_lock(), site.labels & LABELS_ID, PEER_KEY);
    catalog_unlock();
    if (!peer)
        return stack;
    char name[300];
    (void)snprintf(name, sizeof name, "[%s]", peer);
    uint32_t root =
        profile_push_marker(profile, profile_push_marker(profile, ROOT_STACK, MARKER_TRANSFER), name);
    uint32_t with_peer = stack_resolver_stack(resolver, root, site.stack);
    return with_peer == NO_ID ? stack : with_peer;
}

bool stack_resolver_lacked_ranges(const struct stack_resolver *resolver) {
    return resolver->lacked_ranges;
}

struct allocator stack_resolver_allocator(const struct stack_resolver *resolver) {
    return resolver->allocator;
}

struct traffic stack_resolver_take_traffic(struct stack_resolver *resolver) {
    if (resolver->traffic == NO_ID)
        return (struct traffic){0};
    char *rest;
    int64_t bytes = strtoll(catalog_frame(resolver->traffic).file, &rest, 10);
    resolver->traffic = NO_ID;
    return (struct traffic){bytes, strtoll(rest, NULL, 10)};
}

uint32_t stack_resolver_capture(struct stack_resolver *resolver, uint32_t replay, uint32_t catalog_stack) {
    if (resolver->capture_nodes >= MAX_CAPTURE_NODES &&
        table_find(&resolver->resolved, &(struct resolved){replay, .in_catalog = catalog_stack}) == NO_ID)
        return NO_ID;
    uint32_t known = profile_sizes(resolver->profile).stacks;
    uint32_t stack = stack_resolver_stack(resolver, replay, catalog_stack);
    resolver->capture_nodes += profile_sizes(resolver->profile).stacks - known;
    return stack;
}

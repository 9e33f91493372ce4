#include "collector/join/stack_path.h"

#include "collector/launch/adapter_state.h"
#include "collector/stacks/insertion.h"
#include "stackmerge/rules/frame_role.h"
#include "stackmerge/rules/framework.h"

#include <stdlib.h>

// A node that a backward pass makes has an origin with an origin of its own.
enum { MAX_NESTING = 8 };

#define INSERTED (1U << 31) // on a frame's id, while the path is being built

// The frames from `first` to the path's end are those of the stack that is being read.
struct reading {
    struct profile *catalog;
    struct stack_path *path;
    size_t first;
    int nesting;
};

static void read_stack(struct reading reading, uint32_t stack);

static const struct frame *frame_at(const struct reading *reading, size_t index) {
    return profile_frame(reading->catalog, reading->path->frames[index] & ~INSERTED);
}

static void append(struct stack_path *path, uint32_t frame) {
    if (frame != NO_ID && path->depth < MAX_STACK_DEPTH)
        path->frames[path->depth++] = frame;
}

static void append_marker(const struct reading *reading, const char *marker) {
    append(reading->path,
           profile_intern_frame(reading->catalog, (struct frame){marker, "", .kind = FRAME_MARKER}));
}

static void reverse(uint32_t *from, uint32_t *to) {
    for (; from + 1 < to; from++) {
        uint32_t frame = *from;
        *from = *--to;
        *to = frame;
    }
}

// Moves the frames from `start` on to `place`.
static void move_tail(struct stack_path *path, size_t start, size_t place) {
    for (size_t i = start; i < path->depth; i++)
        path->frames[i] |= INSERTED;
    reverse(path->frames + place, path->frames + start);
    reverse(path->frames + start, path->frames + path->depth);
    reverse(path->frames + place, path->frames + path->depth);
}

static bool recomputes(const struct frame *frame) {
    return frame->kind == FRAME_PYTHON && rule_matches_pair(RECOMPUTATIONS, frame);
}

static bool is_checkpoint(const struct frame *frame) {
    return frame->kind == FRAME_PYTHON && rule_matches(CHECKPOINT_FILES, frame->file);
}

// The index after the last such frame from `first` on, or 0.
static size_t after_last(const struct reading *reading, size_t first,
                         bool (*test)(const struct frame *frame)) {
    size_t end = reading->path->depth;
    while (end > first && !test(frame_at(reading, end - 1)))
        end--;
    return end > first ? end : 0;
}

// NOLINTBEGIN(misc-no-recursion): as deep as MAX_NESTING
static void append_stack(struct reading reading, uint32_t stack) {
    reading.first = reading.path->depth;
    if (++reading.nesting <= MAX_NESTING)
        read_stack(reading, stack);
}

static void insert_among_python(const struct reading *reading, uint32_t insertion) {
    struct stack_path *path = reading->path;
    size_t place = path->depth;
    for (size_t after = insertion_place(insertion); place > reading->first; place--)
        if (!(path->frames[place - 1] & INSERTED) && frame_at(reading, place - 1)->kind == FRAME_PYTHON &&
            !after--)
            break;
    // A stack that found no room stays under [other].
    while (place < path->depth &&
           (path->frames[place] & INSERTED || (!place && frame_at(reading, 0)->kind == FRAME_MARKER)))
        place++;
    size_t start = path->depth;
    append_stack(*reading, insertion_stack(insertion));
    move_tail(path, start, place);
}

// A checkpoint runs all of its part again for whichever node first needs it, so that node's own frames go.
static void insert_forward(const struct reading *reading, uint32_t origin) {
    struct stack_path *path = reading->path;
    size_t place = after_last(reading, reading->first, frame_calls_backward);
    if (!place)
        return;
    bool is_recomputed = after_last(reading, place, recomputes);
    size_t start = path->depth;
    append_marker(reading, MARKER_FORWARD);
    append_stack(*reading, origin);
    if (is_recomputed && after_last(reading, start, is_checkpoint))
        path->depth = after_last(reading, start, is_checkpoint);
    move_tail(path, start, place);
}

// Within an origin, the forward stack takes the place of the call of backward().
static void replace_with_forward(const struct reading *reading, uint32_t origin) {
    struct stack_path *path = reading->path;
    size_t end = after_last(reading, reading->first, frame_calls_backward);
    if (end) {
        memmove(path->frames + reading->first, path->frames + end,
                (path->depth - end) * sizeof *path->frames);
        path->depth -= end - reading->first;
    }
    size_t start = path->depth;
    append_stack(*reading, origin);
    move_tail(path, start, reading->first);
}

static void take_frame(const struct reading *reading, uint32_t id) {
    const struct frame *frame = profile_frame(reading->catalog, id);
    struct stack_path *path = reading->path;
    uint32_t insertion = insertion_of_frame(frame);
    path->has_insertions = path->has_insertions || insertion;
    if (frame->kind == FRAME_RANGE) {
        if (path->range_count < MAX_PATH_RANGES)
            path->ranges[path->range_count++] = id;
    } else if (frame_is_marker(frame, MARKER_TRAFFIC)) {
        path->traffic = id;
    } else if (!insertion) {
        append(path, id);
    } else if (insertion_place(insertion) < AFTER_BACKWARD) {
        insert_among_python(reading, insertion);
    } else {
        (reading->nesting ? replace_with_forward : insert_forward)(reading, insertion_stack(insertion));
    }
}

static void read_stack(struct reading reading, uint32_t stack) {
    size_t depth = profile_stack(reading.catalog, stack)->depth;
    uint32_t *frames = calloc(depth + 1, sizeof *frames);
    for (const struct stack *at = profile_stack(reading.catalog, stack); frames && at->depth;
         at = profile_stack(reading.catalog, at->parent))
        frames[at->depth - 1] = at->frame;
    for (size_t i = 0; frames && i < depth; i++)
        take_frame(&reading, frames[i]);
    free(frames);
}

// NOLINTEND(misc-no-recursion)

void stack_path_read(struct stack_path *path, uint32_t stack) {
    struct reading reading = {catalog_lock(), path, 0, 0};
    path->depth = path->range_count = 0;
    path->traffic = NO_ID;
    path->has_insertions = false;
    read_stack(reading, stack);
    size_t recomputation = after_last(&reading, after_last(&reading, 0, frame_calls_backward), recomputes);
    if (recomputation && !(path->frames[recomputation - 1] & INSERTED)) {
        size_t start = path->depth;
        append_marker(&reading, MARKER_RECOMPUTED);
        move_tail(path, start, recomputation);
    }
    catalog_unlock();
    for (size_t i = 0; i < path->depth; i++)
        path->frames[i] &= ~INSERTED;
}

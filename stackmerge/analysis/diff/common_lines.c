#include "stackmerge/analysis/diff/common_lines.h"

#include "base/string_table.h"

#include <errno.h>
#include <stdlib.h>

// What came before a gap is named FILE:FUNCTION:LINE.
static char *function_of(const struct frame *frame) {
    const char *first = frame->kind == FRAME_NATIVE ? NULL : strchr(frame->name, ':');
    const char *last = strrchr(frame->name, ':');
    return first && first < last ? strndup(first + 1, (size_t)(last - first - 1)) : strdup(frame->name);
}

static int drop_lines(struct copier *copier, const struct string_table *functions) {
    const struct profile *profile = copier->from;
    for (uint32_t id = 0; id < profile_sizes(profile).frames; id++) {
        const struct frame *frame = profile_frame(profile, id);
        if (!frame->library)
            continue;
        char *name = function_of(frame);
        if (!name)
            return -ENOMEM;
        copier_set_frame(
            copier, id,
            profile_intern_frame(copier->into, (struct frame){name, frame->library, .kind = frame->kind}));
        free(name);
    }
    // A function that the other side lacks is taken to be inlined there.
    for (uint32_t id = ROOT_STACK + 1; id < profile_sizes(profile).stacks; id++) {
        const struct frame *frame = profile_leaf(profile, id);
        if (frame->kind == FRAME_NATIVE && frame->library &&
            string_table_find(functions, frame->name) == NO_ID)
            copier_skip_frame(copier, id);
    }
    return 0;
}

int common_lines_keep(struct copier *copier, const struct profile *other) {
    struct string_table functions;
    string_table_init(&functions, SIZE_MAX);
    bool has_lines = false;
    for (uint32_t id = 0; id < profile_sizes(other).frames && !has_lines; id++) {
        const struct frame *frame = profile_frame(other, id);
        has_lines = frame->library;
        if (frame->kind == FRAME_NATIVE)
            string_table_intern(&functions, frame->name);
    }
    int result = has_lines || !functions.table.count ? 0 : drop_lines(copier, &functions);
    string_table_clear(&functions);
    return result;
}

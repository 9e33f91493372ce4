#include "stackmerge/analysis/diff/common_origins.h"

#include "base/string_table.h"

#include <stdlib.h>
#include <string.h>

struct kinds {
    bool modules, forward, compiled, recomputed;
    bool is_annotated; // then record_function blocks are ranges, and XLA's thunks are none
};

static struct kinds kinds_of(const struct profile *profile) {
    struct kinds kinds = {0};
    for (uint32_t id = 0; id < profile_sizes(profile).frames; id++) {
        const struct frame *frame = profile_frame(profile, id);
        kinds.modules = kinds.modules || frame->kind == FRAME_MODULE;
        kinds.forward = kinds.forward || frame_is_marker(frame, MARKER_FORWARD);
        kinds.recomputed = kinds.recomputed || frame_is_marker(frame, MARKER_RECOMPUTED);
        kinds.compiled = kinds.compiled || frame_is_marker(frame, MARKER_COMPILED);
    }
    kinds.is_annotated = kinds.forward || kinds.compiled;
    for (uint32_t id = 0; id < profile_sizes(profile).processes; id++) {
        kinds.compiled = kinds.compiled || strstr(profile_process(profile, id)->hooks, "inductor");
        kinds.is_annotated = kinds.is_annotated || strstr(profile_process(profile, id)->hooks, "autograd");
    }
    return kinds;
}

// An origin's frames go on until the first that is native, or a call.
static bool is_left_out(const struct frame *frame, struct kinds other, bool *in_origin) {
    if (frame->kind == FRAME_MARKER)
        *in_origin = (!other.forward && frame_is_marker(frame, MARKER_FORWARD)) ||
                     (!other.compiled && frame_is_marker(frame, MARKER_COMPILED)) ||
                     (*in_origin && frame_is_marker(frame, MARKER_RECOMPUTED));
    else if (frame->kind != FRAME_PYTHON && frame->kind != FRAME_MODULE)
        *in_origin = false;
    return *in_origin || (!other.modules && frame->kind == FRAME_MODULE) ||
           (!other.recomputed && frame_is_marker(frame, MARKER_RECOMPUTED));
}

bool *common_origins_keep(struct copier *copier, const struct profile *other) {
    const struct profile *profile = copier->from;
    struct kinds own = kinds_of(profile);
    struct kinds kinds = kinds_of(other);
    uint32_t count = profile_sizes(profile).stacks;
    bool *left_out = calloc(count, 2 * sizeof *left_out);
    struct string_table ranges;
    string_table_init(&ranges, SIZE_MAX);
    for (uint32_t id = 0; id < profile_sizes(other).frames; id++)
        if (profile_frame(other, id)->kind == FRAME_RANGE)
            string_table_intern(&ranges, profile_frame(other, id)->name);
    for (uint32_t id = ROOT_STACK + 1; left_out && id < count; id++) {
        const struct frame *frame = profile_leaf(profile, id);
        bool *in_origin = left_out + count;
        in_origin[id] = in_origin[profile_stack(profile, id)->parent];
        left_out[id] = frame->kind == FRAME_RANGE ? own.is_annotated != kinds.is_annotated &&
                                                        string_table_find(&ranges, frame->name) == NO_ID
                                                  : is_left_out(frame, kinds, &in_origin[id]);
        if (left_out[id])
            copier_skip_frame(copier, id);
    }
    string_table_clear(&ranges);
    return left_out;
}

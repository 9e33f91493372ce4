#include "stackmerge/analysis/diff/common_detail.h"

#include "stackmerge/analysis/diff/common_lines.h"
#include "stackmerge/analysis/diff/common_origins.h"
#include "stackmerge/rules/familiar_name.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

// The length of "Model." in "Model.forward" or "model.py:Model.forward:17", and where it begins.
static size_t find_class(const struct frame *frame, size_t *start) {
    const char *name = frame->name;
    const char *end = name + strlen(name);
    if (frame->kind != FRAME_PYTHON) {
        bool may_name_line = frame->kind == FRAME_TEXT || frame_kind_subject(frame->kind) == SUBJECT_GAP;
        end = may_name_line ? strrchr(name, ':') : NULL;
        const char *colon = end ? memrchr(name, ':', (size_t)(end - name)) : NULL;
        if (!colon || end[1] < '0' || end[1] > '9')
            return 0;
        name = colon + 1;
    }
    const char *dot = memrchr(name, '.', (size_t)(end - name));
    *start = (size_t)(name - frame->name);
    return dot ? (size_t)(dot + 1 - name) : 0;
}

static bool has_classes(const struct profile *profile) {
    for (uint32_t id = 0; id < profile_sizes(profile).frames; id++)
        if (find_class(profile_frame(profile, id), &(size_t){0}))
            return true;
    return false;
}

// Or could have, had it any stalls.
static bool has_host_samples(const struct profile *profile) {
    bool has_stalls = false;
    for (uint32_t id = 0; id < profile_sizes(profile).frames; id++) {
        const struct frame *frame = profile_frame(profile, id);
        if (frame_is_marker(frame, MARKER_HOST))
            return true;
        has_stalls = has_stalls || frame->kind == FRAME_AFTER || frame->kind == FRAME_AFTER_WAIT;
    }
    for (uint32_t id = 0; id < profile_sizes(profile).processes; id++)
        if (strstr(profile_process(profile, id)->hooks, "sampler"))
            return true;
    return !has_stalls;
}

static int drop_classes(struct copier *copier) {
    for (uint32_t id = 0; id < profile_sizes(copier->from).frames; id++) {
        struct frame frame = *profile_frame(copier->from, id);
        size_t start;
        size_t length = find_class(&frame, &start);
        if (!length)
            continue;
        char *name = strdup(frame.name);
        if (!name)
            return -ENOMEM;
        name_cut(name + start, name + start + length);
        frame.name = name;
        copier_set_frame(copier, id, profile_intern_frame(copier->into, frame));
        free(name);
    }
    return 0;
}

struct profile *common_detail_keep(const struct profile *profile, const struct profile *other) {
    struct copier copier;
    int result = copier_begin(&copier, profile);
    if (result == 0 && !has_classes(other))
        result = drop_classes(&copier);
    if (result == 0)
        result = common_lines_keep(&copier, other);
    bool keeps_host = has_host_samples(other);
    bool *left_out = result == 0 ? common_origins_keep(&copier, other) : NULL;
    result = left_out ? 0 : -ENOMEM;
    for (uint32_t id = 0; id < profile_sizes(profile).samples && result == 0; id++) {
        if (left_out[profile_sample(profile, id)->subject])
            continue;
        bool is_gap = profile_subject(profile, profile_sample(profile, id)) == SUBJECT_GAP;
        result = copier_add_sample(&copier, id, is_gap && !keeps_host ? COPY_SUBJECT : COPY_ALL);
    }
    free(left_out);
    return copier_finish(&copier, result);
}

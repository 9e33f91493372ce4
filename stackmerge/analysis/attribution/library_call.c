#include "stackmerge/analysis/attribution/library_call.h"

#include "base/prefix.h"
#include "base/text.h"
#include "stackmerge/rules/framework.h"

#include <string.h>

#define PACKAGES "-packages/"

static bool is_public(const struct frame *frame) {
    const char *function = frame_function(frame);
    return frame->kind == FRAME_PYTHON && strstr(frame->file, PACKAGES) && !strchr(frame->name, '<') &&
           (*function != '_' || starts_with(function, "__"));
}

// Packages export what their private modules and their core define, so cupy/linalg/_decomposition.py is
// cupy.linalg.
static void append_module(char *name, size_t size, const char *file) {
    const char *part = strstr(file, PACKAGES) + strlen(PACKAGES);
    for (bool is_top = true; *part; is_top = false) {
        size_t length = strcspn(part, "/.");
        if (!is_top && (*part == '_' || (length == strlen("core") && starts_with(part, "core"))))
            return;
        text_append(name, size, "%.*s.", (int)length, part);
        part += part[length] == '/' ? length + 1 : strlen(part);
    }
}

void library_call_name(struct view *view, const struct profile *profile, uint32_t stack, char *name,
                       size_t size) {
    const struct frame *function = NULL;
    bool is_runners = true;
    uint32_t native = NO_ID;
    const uint32_t *frames;
    size_t depth = view_stack(view, stack, &frames);
    // The first function beyond Dask's or Ray's own, or else the last of theirs.
    for (size_t i = 0; i < depth && native == NO_ID; i++) {
        const struct frame *frame = profile_frame(profile, frames[i]);
        if (is_runners && is_public(frame)) {
            function = frame;
            is_runners = rule_matches(TASK_RUNNER_FILES, frame->file);
        }
        native = view_is_operator(view, frames[i]) ? frames[i] : NO_ID;
    }
    if (function && (!is_runners || native == NO_ID)) {
        append_module(name, size, function->file);
        text_append(name, size, "%s", function->name);
    }
    if (native != NO_ID)
        text_append(name, size, *name ? " (%s)" : "%s", view_name(view, native));
}

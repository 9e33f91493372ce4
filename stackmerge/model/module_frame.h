// A module of a neural network, as a frame. Its file is the class of the outermost module, and that is all of
// the outermost's own name. Any other is named by its path within that, and its class if that is known:
// "model.layers.5.mlp (LlamaMLP)".
#pragma once

#include "stackmerge/model/profile.h"

#include <stdio.h>
#include <string.h>

enum { MAX_MODULE_NAME = 512 };

struct module_name {
    char text[MAX_MODULE_NAME];
};

// How much of its name is its path. 0 for the outermost.
static inline size_t module_path_length(const struct frame *frame) {
    if (strcmp(frame->name, frame->file) == 0)
        return 0;
    const char *class = strstr(frame->name, " (");
    return class ? (size_t)(class - frame->name) : strlen(frame->name);
}

// "" if it is unknown.
static inline struct module_name module_class(const struct frame *frame) {
    struct module_name class;
    const char *rest = frame->name + module_path_length(frame);
    rest += rest != frame->name ? strspn(rest, " (") : 0;
    (void)snprintf(class.text, sizeof class.text, "%.*s", (int)strcspn(rest, ")"), rest);
    return class;
}

static inline struct frame module_root(const char *class) {
    return (struct frame){class, class, .kind = FRAME_MODULE};
}

// The module at `path` within `parent`. It points into `name`. `class` may be "".
static inline struct frame module_child(const struct frame *parent, const char *path, const char *class,
                                        struct module_name *name) {
    int length = (int)module_path_length(parent);
    (void)snprintf(name->text, sizeof name->text, "%.*s%s%.200s%s%.100s%s", length, parent->name,
                   length ? "." : "", path, *class ? " (" : "", class, *class ? ")" : "");
    return (struct frame){name->text, parent->file, .kind = FRAME_MODULE};
}

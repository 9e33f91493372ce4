// The part of view.c that is for VIEW_MODULES.
#pragma once

#include "stackmerge/model/profile.h"

struct module_view;

// NULL without memory. The profile must not change meanwhile.
struct module_view *module_view_new(const struct profile *profile);
void module_view_free(struct module_view *view);
// NULL where the frame has its usual name. The caller frees it.
char *module_view_name(const struct module_view *view, uint32_t frame);
// Fills `path`, and returns its length. Work outside any module goes by `user_frame`, which may be NO_ID.
size_t module_view_stack(const struct module_view *view, uint32_t stack, uint32_t user_frame, uint32_t *path);

// A way of reading a profile's stacks: which frames show, and under what names.
// The profile must outlive the view. Not thread-safe.
#pragma once

#include "stackmerge/model/profile.h"

#define GPU_PREFIX "[GPU] "
#define RANGE_PREFIX "[range] "

enum view_kind {
    VIEW_DEFAULT, // the user's code, the library frames that name the operation, short names
    VIEW_PYTHON,  // every frame of Python or Julia, and no native one
    VIEW_NATIVE,  // every native frame, and none of those
    VIEW_ALL,     // every frame, with full names
    VIEW_MODULES, // a model's modules, with repeated layers folded, and then the operation
    VIEW_KINDS
};

extern const char *const view_kind_names[VIEW_KINDS];

struct view;

// Returns NULL without memory. No later call can fail.
struct view *view_new(const struct profile *profile, enum view_kind kind);
void view_free(struct view *view);
// Call it after the profile has gained frames; but not for VIEW_MODULES, for which it must not change.
// Returns false without memory; then ask nothing about them.
bool view_catch_up(struct view *view);
// The stack's visible frames, outermost first. The array lasts until the next call.
size_t view_stack(struct view *view, uint32_t stack, const uint32_t **frames);
// Such as "train.py:step:17", "cublasLtMatmul" or "[GPU] gemm". It may hold any character.
const char *view_name(const struct view *view, uint32_t frame);
// The name without the "[GPU] " or "[range] ".
const char *view_bare_name(const struct view *view, uint32_t frame);
// Whether its name is of the form FILE:FUNCTION:LINE.
bool view_shows_line(const struct view *view, uint32_t frame);
bool view_is_users(const struct view *view, uint32_t frame);
// Whether it names a library's operation, as at::addmm does.
bool view_is_operator(const struct view *view, uint32_t frame);
// Whether the default view hides it wherever it stands.
bool view_is_plumbing(const struct view *view, uint32_t frame);
// The innermost frame that names a library's operation, such as at::item, if no user's frame lies within it.
uint32_t view_operator_frame(struct view *view, uint32_t stack);
// The innermost frame of the user's own code. Where Python or Julia has one, a native one counts only if the
// user has claimed it. NO_ID if the stack has none.
uint32_t view_user_frame(const struct view *view, uint32_t stack);

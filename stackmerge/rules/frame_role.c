#include "stackmerge/rules/frame_role.h"

#include "base/prefix.h"
#include "stackmerge/rules/call_role.h"
#include "stackmerge/rules/framework.h"
#include "stackmerge/rules/own_code.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static bool is_library_source(const struct frame *frame) {
    return frame->library && rule_matches(NATIVE_LIBRARY_SOURCES, frame->file);
}

static enum claim claim_on(const struct frame *frame) {
    enum claim claim = own_code_claim(frame->file);
    return claim || !frame->library || is_library_source(frame) ? claim : own_code_claim(frame->library);
}

bool frame_is_claimed(const struct frame *frame) {
    return claim_on(frame) == CLAIMED;
}

static bool is_users(const struct frame *frame, enum rule library_files) {
    enum claim claim = claim_on(frame);
    return claim ? claim == CLAIMED : !rule_matches(library_files, frame_library(frame));
}

static enum frame_role python_role(const struct frame *frame) {
    if (rule_matches_pair(GENERATED_FRAMES, frame))
        return ROLE_PLUMBING;
    if (is_users(frame, PYTHON_LIBRARY_FILES))
        return ROLE_USER;
    bool plumbing = rule_matches(PYTHON_PLUMBING_FILES, frame->file) ||
                    rule_matches(PYTHON_PLUMBING_FUNCTIONS, frame_function(frame));
    return plumbing ? ROLE_PLUMBING : ROLE_LIBRARY;
}

// A library's macros and closures only pass calls on.
static enum frame_role julia_role(const struct frame *frame) {
    if (is_users(frame, JULIA_LIBRARY_FILES))
        return ROLE_USER;
    bool plumbing = rule_matches(JULIA_PLUMBING_FILES, frame->file) ||
                    strcmp(frame->name, JULIA_CLOSURE) == 0 || strcmp(frame->name, "macro expansion") == 0;
    return plumbing ? ROLE_PLUMBING : ROLE_LIBRARY;
}

static enum frame_role native_role(const struct frame *frame, const char *name) {
    if (rule_matches(LANDMARKS, name))
        return ROLE_LANDMARK;
    if (rule_matches(TEMPLATE_OPERATORS, name))
        return frame->library && own_code_claim(frame->file) == CLAIMED ? ROLE_USER : ROLE_OPERATOR;
    if (frame_is_claimed(frame) && !rule_matches(NATIVE_PLUMBING_FUNCTIONS, name))
        return ROLE_USER;
    if (rule_matches(OPERATORS, name))
        return ROLE_OPERATOR;
    if (rule_matches(ENTRY_POINTS, name))
        return ROLE_ENTRY_POINT;
    bool plumbing = !is_users(frame, NATIVE_LIBRARY_FILES) || is_library_source(frame) ||
                    rule_matches(NATIVE_PLUMBING_FUNCTIONS, name);
    return plumbing ? ROLE_PLUMBING : ROLE_USER;
}

const char *const move_markers[MOVES] = {[MOVE_TRANSFER] = MARKER_TRANSFER, [MOVE_SPILL] = MARKER_SPILL};

enum move frame_move(const struct frame *frame) {
    if ((frame->kind == FRAME_PYTHON || frame->kind == FRAME_RANGE) && rule_matches_pair(SPILLS, frame))
        return MOVE_SPILL;
    bool is_code = frame->kind == FRAME_PYTHON || frame->kind == FRAME_NATIVE;
    return is_code && rule_matches_pair(TRANSFERS, frame) ? MOVE_TRANSFER : MOVE_NONE;
}

enum move stack_move(const struct profile *profile, uint32_t stack) {
    return profile_stack_is_under(profile, stack, MARKER_SPILL)      ? MOVE_SPILL
           : profile_stack_is_under(profile, stack, MARKER_TRANSFER) ? MOVE_TRANSFER
                                                                     : MOVE_NONE;
}

// As in "all_reduce" or "oneShotAllReduce", but not in "small_reduce".
static bool is_word_in(const char *word, const char *name) {
    for (const char *at = name; (at = strcasestr(at, word)); at++)
        if (at == name || !islower((unsigned char)at[-1]) || isupper((unsigned char)*at))
            return true;
    return false;
}

bool frame_is_communication(const struct frame *frame) {
    if (frame->kind != FRAME_KERNEL)
        return false;
    // Only the kernel's own name counts, not its arguments' types.
    const char *end = frame->name + strcspn(frame->name, "<(");
    while (starts_with(end, "(anonymous namespace)"))
        end += 1 + strcspn(end + 1, "<(");
    char name[256];
    (void)snprintf(name, sizeof name, "%.*s", (int)(end - frame->name), frame->name);
    return rule_holds(COLLECTIVE_WORDS, is_word_in, name) && !rule_matches(FUSED_KERNELS, name);
}

bool sample_is_collective(const struct profile *profile, const struct sample *sample) {
    return sample_find_value(sample, METRIC_MESSAGE_BYTES) ||
           frame_is_communication(profile_leaf(profile, sample->subject));
}

enum collective_role frame_collective_role(const struct frame *frame) {
    if (frame->kind != FRAME_NATIVE)
        return frame_is_communication(frame) ? COLLECTIVE_WITHIN : COLLECTIVE_NONE;
    if (rule_matches(WITHIN_COLLECTIVES, frame->name))
        return COLLECTIVE_WITHIN;
    return rule_matches(AFTER_COLLECTIVES, frame->name) ? COLLECTIVE_AFTER : COLLECTIVE_NONE;
}

bool frame_calls_backward(const struct frame *frame) {
    return frame->kind == FRAME_PYTHON ? rule_matches_pair(BACKWARD_CALLS, frame)
                                       : frame_is_marker(frame, MARKER_SEVERAL_CALLERS);
}

bool frame_begins_origin(const struct frame *frame) {
    return frame_is_marker(frame, MARKER_COMPILED) || frame_is_marker(frame, MARKER_FORWARD);
}

bool frame_is_mpi_call(const struct frame *frame) {
    return frame->kind == FRAME_CALL && call_role_of(frame->name) == CALL_MPI;
}

bool profile_has_mpi_calls(const struct profile *profile) {
    for (uint32_t id = 0; id < profile_sizes(profile).frames; id++)
        if (frame_is_mpi_call(profile_frame(profile, id)))
            return true;
    return false;
}

bool frame_is_pageable_copy(const struct frame *frame) {
    return frame->kind == FRAME_COPY && strstr(frame->name, " pageable");
}

enum frame_role frame_role(const struct frame *frame, const char *short_name) {
    if (frame->kind == FRAME_PYTHON)
        return python_role(frame);
    if (frame->kind == FRAME_JULIA)
        return julia_role(frame);
    return frame->kind == FRAME_NATIVE ? native_role(frame, short_name) : ROLE_LANDMARK;
}

bool stack_waits_for_ranks(const struct profile *profile, uint32_t stack) {
    for (; stack; stack = profile_stack(profile, stack)->parent) {
        const struct frame *frame = profile_leaf(profile, stack);
        if (frame_is_marker(frame, MARKER_HOST))
            break; // what is above is a later launch's
        if (frame_is_mpi_call(frame) || frame_collective_role(frame) != COLLECTIVE_NONE ||
            (frame->kind == FRAME_PYTHON && rule_matches_pair(WAITS_FOR_RANKS, frame)))
            return true;
    }
    return false;
}

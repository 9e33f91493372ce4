// What a frame is to the person reading: their own code, a library's, or plumbing between the two.
// The patterns that tell particular libraries' frames apart are in frameworks/.
#pragma once

#include "stackmerge/model/profile.h"

enum frame_role {
    ROLE_PLUMBING,    // interpreter, dispatcher, driver, decorators, start-up code
    ROLE_USER,        // code that is not installed as a library, or that the user has claimed
    ROLE_LIBRARY,     // a library's Python or Julia
    ROLE_OPERATOR,    // a native function that names the operation, such as at::_ops::addmm::call
    ROLE_ENTRY_POINT, // a function of a CUDA library's API, such as cublasLtMatmul
    ROLE_LANDMARK,    // always shown: markers, CUDA calls, GPU operations, autograd nodes
};

enum collective_role {
    COLLECTIVE_NONE,
    COLLECTIVE_AFTER,  // what is launched below it has waited for a collective
    COLLECTIVE_WITHIN, // that work is itself part of one
};

// Why data moves, where no line asked for it.
enum move { MOVE_NONE, MOVE_TRANSFER, MOVE_SPILL, MOVES };

// The roots of such work; NULL for MOVE_NONE.
extern const char *const move_markers[MOVES];

// That of the work below the frame. Of two in one stack, the greater holds.
enum move frame_move(const struct frame *frame);
// By the stack's root.
enum move stack_move(const struct profile *profile, uint32_t stack);
// Whether it is a kernel that exchanges data between GPUs, as NCCL's do.
bool frame_is_communication(const struct frame *frame);
// Whether it counts such a kernel, or a collective's bytes.
bool sample_is_collective(const struct profile *profile, const struct sample *sample);
enum collective_role frame_collective_role(const struct frame *frame);
// Whether a thread or a GPU that is at this stack waits for other ranks.
bool stack_waits_for_ranks(const struct profile *profile, uint32_t stack);
// Whether it starts a backward pass, or stands for several callers that do.
bool frame_calls_backward(const struct frame *frame);
// Whether it is the marker before a forward stack, or before the source of compiled code.
bool frame_begins_origin(const struct frame *frame);
bool frame_is_mpi_call(const struct frame *frame);
bool profile_has_mpi_calls(const struct profile *profile);
bool frame_is_pageable_copy(const struct frame *frame);
// Whether the user has called its code their own. See own_code.h.
bool frame_is_claimed(const struct frame *frame);
// `short_name` is the frame's name after short_name().
enum frame_role frame_role(const struct frame *frame, const char *short_name);

// The kinds of frame, sample and activity in a profile.
#pragma once

#include <stdbool.h>

enum frame_kind {
    FRAME_MARKER, // cuflame's own word, such as [other]
    FRAME_PYTHON,
    FRAME_NATIVE,
    FRAME_CALL, // a CUDA call, by the runtime's name if it came through that; or an MPI call
    FRAME_KERNEL,
    FRAME_COPY,
    FRAME_MEMSET,
    FRAME_TEXT,  // from a folded file: a name and no more
    FRAME_RANGE, // an NVTX range: "name", or "domain:name"
    FRAME_IDLE,  // a kind of gap on a GPU, such as [stall]
    // What came before a gap: the user's line that launched the last work, or that waited for it.
    FRAME_AFTER,
    FRAME_AFTER_WAIT,
    FRAME_MODULE, // of a neural network: see module_frame.h
    FRAME_JULIA,
    FRAME_KINDS
};

// What a sample counts, by the kind of its subject's frame. Its durations are those of such things.
enum subject { SUBJECT_WORK, SUBJECT_CALL, SUBJECT_GAP, SUBJECT_RANGE, SUBJECTS };

// What can be going on at one moment, for one GPU. A state has a bit for each, and files hold those bits.
enum activity {
    ACTIVITY_KERNEL,
    ACTIVITY_COMMUNICATION, // a kernel of NCCL's or the like
    ACTIVITY_HTOD,
    ACTIVITY_DTOH,
    ACTIVITY_DTOD, // with memsets, and any other copy
    ACTIVITY_PTOP,
    ACTIVITY_CALL, // on the host
    ACTIVITY_WAIT, // a call that blocks until the GPU has done something
    ACTIVITIES
};

#define STATE_OF(activity) (1U << (activity))

enum { STATE_DEVICE = STATE_OF(ACTIVITY_CALL) - 1, STATES = STATE_OF(ACTIVITIES) };

extern const char *const frame_kind_names[FRAME_KINDS];

// By its name. FRAME_TEXT for one that a later release has added.
enum frame_kind frame_kind_of(const char *name);
// Kernels, copies and memsets: the leaves that stand for work on a GPU.
bool frame_kind_is_operation(enum frame_kind kind);
enum subject frame_kind_subject(enum frame_kind leaf);

// Those of a language that has a runtime of its own.
static inline bool frame_kind_is_runtime(enum frame_kind kind) {
    return kind == FRAME_PYTHON || kind == FRAME_JULIA;
}

// The calling thread's Python frames, read without the GIL: they stand still while the thread is in C.
#pragma once

#include "collector/stacks/python/context.h"
#include "collector/stacks/python/task.h"
#include "stackmerge/model/profile.h"

enum { MAX_PYTHON_FRAMES = 1024, MAX_PYTHON_NAME = 512, MAX_PYTHON_PATH = 4096 };

struct python_frame {
    const char *raw;
    // On the outermost frame of each call into the interpreter: an address within that call's native frame.
    uintptr_t entry;
};

struct python_stack {
    uint64_t hash; // of each frame's code and instruction
    size_t frame_count;
    bool truncated, entered;
    const struct context_labels *labels; // NULL if there are none
    size_t label_text_size;
    struct python_task task;
    struct python_frame frames[MAX_PYTHON_FRAMES]; // innermost first
};

struct python_names {
    char function[MAX_PYTHON_NAME], file[MAX_PYTHON_PATH];
};

// Looks for an interpreter in the process, unless one was found. Warns once of a version that it cannot read.
void python_find(void);
// Fills `stack`, which is empty if the thread runs no Python. Its frames and labels last until python_end.
void python_begin(struct python_stack *stack);
void python_end(struct python_stack *stack);
// Fills only its task.
void python_find_task(struct python_stack *stack);
// `frame` points into `names`. Returns false for a frame that Python itself would not show.
bool python_describe(const struct python_frame *from, struct python_names *names, struct frame *frame);

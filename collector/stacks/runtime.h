// A language whose frames the native unwinder cannot see, such as Python, or cannot name, such as Julia. It
// walks, hashes and describes the first kind on the launching thread, while that is in C. A process has at
// most one: the first that is found.
#pragma once

#include "collector/host/discovery/hooks.h"
#include "collector/stacks/id_cache.h"
#include "collector/stacks/labels/label_sets.h"
#include "stackmerge/model/profile.h"

enum { MAX_RUNTIME_FRAMES = 1024, MAX_TASK_CONTEXTS = 4, MAX_SAMPLED_THREADS = 32 };

struct runtime_frame {
    const char *raw; // the runtime's own
    // On the outermost frame of each call into the runtime: an address within that call's native frame.
    uintptr_t entry;
    uint32_t line; // where `raw` does not tell
};

// The coroutine that a thread is running, such as an asyncio task. All zero outside any.
struct task {
    const void *contexts[MAX_TASK_CONTEXTS]; // innermost first
    const char *inherited; // the numbers of the ranges that it began within, perhaps not aligned
    size_t inherited_count;
};

struct runtime_stack {
    uint64_t hash; // of each frame's function and position
    size_t frame_count;
    uint32_t statement;         // for name_code: the line of the top-level statement that runs
    bool truncated, entered;    // `entered` is for the runtime's walk to tell its release
    const void *_Atomic thread; // the runtime's own name for it, which others may read; NULL if it has none
    const struct context_labels *labels; // NULL if there are none
    size_t label_text_size;
    struct task task;                                // it lasts while the thread stays in C
    struct runtime_frame frames[MAX_RUNTIME_FRAMES]; // innermost first
};

struct runtime_names {
    char function[512], file[4096];
};

// Where the stacks of other threads go.
struct stack_store {
    struct profile *profile;
    struct id_cache frames; // the runtime's own, of that profile's frames
};

struct runtime {
    enum hook hook;
    const char *library; // how its file's name begins. A stack through that is a reason to look for it again
    // Whether it is in the process and can be read. It warns once if it cannot. Several threads may ask at
    // once.
    bool (*find)(void);
    // Fills the stack, which is empty if the thread runs none of its code. That lasts until it is released.
    // Neither may take a lock, allocate or make a system call.
    void (*walk)(struct runtime_stack *stack);
    void (*release)(struct runtime_stack *stack);
    // Only for a new stack. `frame` points into `names`. Returns false for a frame that is not to be shown.
    bool (*describe)(const struct runtime_frame *from, struct runtime_names *names, struct frame *frame);
    // These may be NULL. The first fills only the task. The second has the tasks that this one starts from
    // now on inherit those ranges.
    void (*find_task)(struct runtime_stack *stack);
    void (*pass_on)(const uint64_t *numbers, size_t count);
    // May be NULL. Reads the stacks of its threads while they run, the main thread's first, and returns how
    // many. One that cannot be read is NO_ID. It must not stop them, or depend on what it reads being whole.
    // `threads` gets their names, as in struct runtime_stack. For one thread of ours at a time.
    size_t (*sample)(struct stack_store *store, uint32_t stacks[MAX_SAMPLED_THREADS],
                     const void *threads[MAX_SAMPLED_THREADS]);

    // The rest are for one that compiles to machine code, and else NULL.
    // Gives `add` the frames at an address that is in no file, outermost first. On a thread of ours.
    void (*name_code)(uintptr_t address, uint32_t statement, void (*add)(void *context, struct frame frame),
                      void *context);
    // The bounds of the stack of the task that the thread runs. False if it runs none. On the slow path.
    bool (*find_task_stack)(uintptr_t *low, uintptr_t *high);
};

// What cuflame knows of a framework or a library, as data. Each has a file in frameworks/, and is listed in
// framework.c. A rule holds if it holds for any of them.
#pragma once

#include "stackmerge/model/profile.h"

// What a list of patterns picks out. They are shell patterns, in which * also matches a slash.
enum rule {
    // By the path of a frame's file.
    PYTHON_LIBRARY_FILES,  // the user did not write them
    PYTHON_PLUMBING_FILES, // of those, the ones that only pass calls on
    TASK_RUNNER_FILES,     // and the ones that hand a task on to the library that does its work
    NATIVE_LIBRARY_FILES,
    NATIVE_LIBRARY_SOURCES, // headers and generated code, which are compiled into the user's program
    RUNTIME_FILES,          // their lines would tell nothing and multiply the stacks, so none are read
    JULIA_LIBRARY_FILES,
    JULIA_PLUMBING_FILES, // of those, the ones that only pass calls on
    NEW_RUNTIME_FILES,    // CUDA's runtime, of a version that loads code by the driver's public calls
    HOST_LAUNCHED_FILES,  // no kernel that they hold or load launches from the device
    TASK_HELPER_FILES,    // their own threads work for a caller who waits meanwhile
    UPDATE_RANGES,        // one of them is around each update by an optimizer
    COMPILED_FILES,       // a compiler wrote them
    CHECKPOINT_FILES,     // they run a part of the forward pass, to run it again later
    OPTIMIZER_FILES,
    SELF_ALLOCATING_FILES, // what they take from the driver is their own: handles, workspaces and buffers
    GROWING_CACHE_FILES,   // what they hold grows by design
    // By a function's short name. See enum frame_role.
    PYTHON_PLUMBING_FUNCTIONS, // within a library
    NATIVE_PLUMBING_FUNCTIONS, // also in the user's own program, into which they are linked
    LANDMARKS,
    OPERATORS,
    TEMPLATE_OPERATORS, // they are compiled into whichever library uses them
    ENTRY_POINTS,
    // By a function's full name. See enum collective_role.
    WITHIN_COLLECTIVES,
    AFTER_COLLECTIVES,
    // By a kernel's name.
    COLLECTIVE_WORDS, // no patterns, but words in any letter case: the kernel exchanges data between GPUs
    FUSED_KERNELS,    // compute, though a compiler has named it after the operations around it
    // By a kernel's full name. See enum kernel_trait.
    PRODUCT_KERNELS,
    PRODUCT_HELPERS, // among those
    CONVOLUTION_KERNELS,
    TENSOR_CORE_KERNELS,
    FP32_CORE_KERNELS,
    UNALIGNED_KERNELS,
    WIDE_NUMBER_KERNELS, // one or two of their numbers fill a load
    MEMORY_BOUND_KERNELS,
    ELEMENTWISE_KERNELS,
    // For shorter names.
    KERNEL_WRAPPERS,      // by short name. Their first template argument is the kernel
    KERNEL_SCOPES,        // no patterns, but text that is left out
    VERSIONED_NAMESPACES, // the second namespace is left out
    WRAPPED_MODULES, // by the attribute that holds them, or the wrapper's class. That is left out of a path
    // By the names that JAX and XLA give.
    ENCLOSING_OPERATIONS, // they only run others
    CONTROL_SCOPES,       // they are no modules
    // By a thread's name.
    BACKWARD_THREADS, // they launch for the thread that waits in backward(); see adapter_link
    COLLECTIVE_THREADS,
    // By a Python frame's file and function, or "" and a range's name: these patterns come in pairs.
    GENERATED_FRAMES, // plumbing, though their file looks like the user's
    SPILLS,           // they move data out of a full GPU, or back in
    TRANSFERS,        // they move it to or from another worker. These may be native frames too
    RUNS_TASK,        // for a worker
    COMPILATION,      // and autotuning. These may be native frames too, by their full names
    WAITS_FOR_LOADER, // for the worker processes or threads that load data
    WAITS_FOR_THREAD, // or for a process
    WAITS_FOR_RANKS,  // in a collective
    BLOCKS,           // they only wait, for whatever their caller wants
    JOINS_THREAD,     // pairs: it waits for another to end
    WAITS_FOR_WORK,   // event loops, pools and prompts, if nothing runs within them but such a wait
    LOADS_DATA,       // for a loader that could do it in workers
    OPTIMIZER_STEPS,  // they run once in each step of training
    MODEL_CALLS,      // the outermost runs a whole model, forward or backward
    MODULE_BODIES,    // a module computes there
    CLOSURES,         // an optimizer calls them, to run the model
    BACKWARD_CALLS,   // they wait while the nodes of a backward pass run
    GRAPH_CAPTURES,   // they capture a CUDA graph for whichever caller comes first, and replay it for all
    RECOMPUTATIONS,   // they run a part of the forward pass again, unless a call of backward follows
    MAKES_PARAMETERS, // or loads them, or moves them to the GPU
    MAKES_GRADIENTS,  // outside a backward pass
    RULES
};

#define PATTERNS(...) ((const char *const[]){__VA_ARGS__, NULL})

// What its user can do about a finding, in a sentence.
enum advice {
    ADVICE_FUSE,          // for tiny kernels. It stands in for the next two
    ADVICE_FUSE_COMPILED, // where a compiler has fused some
    ADVICE_FUSE_REPLAYED, // where the job replays CUDA graphs
    ADVICE_PIN,
    ADVICE_COMPILE_ONCE,
    ADVICE_SPILL_LESS,
    ADVICE_TENSOR_CORES,
    ADVICE_TENSOR_CORES_FOR_CONVOLUTIONS,
    ADVICE_FUSE_PASSES, // for large elementwise kernels
    ADVICE_LEAK,
    ADVICE_USE_LESS_MEMORY,
    ADVICES
};

struct framework {
    const char *const *rules[RULES];
    // May be NULL. Rewrites a short name of a function in place, never to a longer one.
    void (*rename)(char *name);
    const char *files; // a pattern for its own, by which a stack gets its advice. May be NULL
    const char *advice[ADVICES];
};

// It ends in NULL.
extern const struct framework *const frameworks[];

// Whether `test` holds for any entry of that rule.
bool rule_holds(enum rule rule, bool (*test)(const char *entry, const char *text), const char *text);
bool rule_matches(enum rule rule, const char *text);
bool rule_matches_pair(enum rule rule, const struct frame *frame);
// That of the innermost framework in the stack, or else the general one.
const char *framework_advice(const struct profile *profile, uint32_t stack, enum advice kind);
// Its name, for Python without the class.
const char *frame_function(const struct frame *frame);

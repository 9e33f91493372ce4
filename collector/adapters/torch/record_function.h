// at::RecordFunction, PyTorch's interface for profilers, by its symbols alone.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct record_function;

// A class of PyTorch's with a virtual destructor. This one holds a number from the start to the end.
struct observer_context {
    const void *const *functions;
    uint64_t value;
};

// It fills `*result`, and returns `result`.
typedef struct observer_context **observer_start(struct observer_context **result,
                                                 const struct record_function *record);

struct observer {
    observer_start *start;
    void (*end)(const struct record_function *record, const struct observer_context *context);
};

// Finds the functions and the fields. Returns false if they are not as expected. Call it once.
bool record_function_init(void);
// Of backward nodes and of record_function blocks, for ever. PyTorch goes through its list of observers twice
// for each node, so one for both costs less. Returns false on a processor that is not known.
bool record_function_observe(struct observer observer);
// NULL without memory. PyTorch frees it.
struct observer_context *observer_context_new(void);

// PyTorch's own number for the calling thread.
uint64_t record_function_current_thread(void);
const char *record_function_name(const struct record_function *record);
// It stands for work elsewhere, and holds none of this thread's.
bool record_function_is_async(const struct record_function *record);
// The number that a node took, or -1; and the thread that made it, which is 0 for a block.
int64_t record_function_sequence(const struct record_function *record);
uint64_t record_function_forward_thread(const struct record_function *record);

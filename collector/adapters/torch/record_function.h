// at::RecordFunction, PyTorch's interface for profilers, by its symbols alone.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// PyTorch's at::RecordScope.
enum record_scope { SCOPE_BACKWARD = 1, SCOPE_USER = 7, RECORD_SCOPES = 10 };

struct record_function;

// A class of PyTorch's with a virtual destructor. This one holds a number from the start to the end.
struct observer_context {
    const void *const *functions;
    uint64_t value;
};

// `start` returns a std::unique_ptr, which is to say that it fills `*result` and returns `result`.
struct observer {
    struct observer_context **(*start)(struct observer_context **result,
                                       const struct record_function *record);
    void (*end)(const struct record_function *record, const struct observer_context *context);
};

// Finds the functions and the fields. Returns false if they are not as expected. Call it once.
bool record_function_init(void);
// For ever.
void record_function_observe(enum record_scope scope, struct observer observer);
// NULL without memory. PyTorch frees it.
struct observer_context *observer_context_new(uint64_t value);

// PyTorch's own number for the calling thread.
uint64_t record_function_current_thread(void);
const char *record_function_name(const struct record_function *record);
// It stands for work elsewhere, and holds none of this thread's.
bool record_function_is_async(const struct record_function *record);
// Of a backward node: the number that it took, or -1; and the thread that made it.
int64_t record_function_sequence(const struct record_function *record);
uint64_t record_function_forward_thread(const struct record_function *record);

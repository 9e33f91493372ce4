// The few functions of CPython's that cuflame calls. But for the first they need the GIL, and but for the
// last they are in its stable ABI.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

// PyMethodDef.
struct python_method {
    const char *name;
    void *function;
    int flags;
    const char *doc;
};

extern struct python_api {
    int (*add_pending_call)(int (*)(void *), void *);
    void *(*import_module)(const char *, void *, void *, void *, int);
    void *(*modules)(void);
    void *(*dict_item)(void *, const char *);
    void *(*new_function)(void *, void *, void *);
    void *(*call_method)(void *, const char *, const char *, ...);
    void *(*compile)(const char *, const char *, int);
    void *(*evaluate)(void *, void *, void *);
    void *(*build_value)(const char *, ...);
    void *(*attribute)(void *, const char *);
    long long (*as_number)(void *);
    void (*release)(void *);
    int (*error_matches)(void *);
    void (*clear_error)(void);
    void (*handled_error)(void **, void **, void **);
    int (*is_kind_of_error)(void *, void *);
    void *(*allocate)(void *, ssize_t);
    void (*type_modified)(void *);
    void *(*thread_state)(void);
    void **ordinary_exception, **memory_error;
    void *(*call_with_tuple)(void *, void *, void *const *, ssize_t, void *); // or NULL
} python_api;

// Returns whether all are there.
bool python_api_init(void);
// Clears the error, unless it belongs to the program, as a KeyboardInterrupt does. Returns whether it did.
bool python_api_clear_error(void);

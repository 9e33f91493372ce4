#include "collector/stacks/python/finalization_guard.h"

#include "base/hash.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { COUNTERS = 64, CACHE_LINE = 64, WAIT_STEP_US = 100, MAX_WAIT_STEPS = 20000, METH_NOARGS = 4 };

// All of it is in CPython's stable ABI.
static struct {
    int (*add_pending_call)(int (*)(void *), void *);
    void *(*import_module)(const char *, void *, void *, void *, int);
    void *(*new_function)(void *, void *, void *);
    void *(*call_method)(void *, const char *, const char *, ...);
    void *(*build_value)(const char *, ...);
    void (*release)(void *);
    int (*error_matches)(void *);
    void (*clear_error)(void);
    void **ordinary_exception;
} python;

struct method_definition {
    const char *name;
    void *(*function)(void *, void *);
    int flags;
    const char *doc;
};

// Spread out, so that threads seldom share a cache line.
static struct {
    _Alignas(CACHE_LINE) atomic_int walks;
} counters[COUNTERS];

static atomic_bool armed, is_set, closed;
static pthread_t closer;
static pid_t owner;

bool finalization_guard_init(void) {
    owner = getpid();
    python.add_pending_call = dlsym(RTLD_DEFAULT, "Py_AddPendingCall");
    python.import_module = dlsym(RTLD_DEFAULT, "PyImport_ImportModuleLevel");
    python.new_function = dlsym(RTLD_DEFAULT, "PyCFunction_NewEx");
    python.call_method = dlsym(RTLD_DEFAULT, "PyObject_CallMethod");
    python.build_value = dlsym(RTLD_DEFAULT, "Py_BuildValue");
    python.release = dlsym(RTLD_DEFAULT, "Py_DecRef");
    python.error_matches = dlsym(RTLD_DEFAULT, "PyErr_ExceptionMatches");
    python.clear_error = dlsym(RTLD_DEFAULT, "PyErr_Clear");
    python.ordinary_exception = (void **)dlsym(RTLD_DEFAULT, "PyExc_Exception");
    return python.add_pending_call && python.import_module && python.new_function && python.call_method &&
           python.build_value && python.release && python.error_matches && python.clear_error &&
           python.ordinary_exception;
}

static void *close_gate(void *self, void *arguments) {
    (void)self;
    (void)arguments;
    closer = pthread_self();
    atomic_store(&closed, true);
    // A forked child has the counts, but not the threads.
    int steps = getpid() == owner ? MAX_WAIT_STEPS : 0;
    for (size_t i = 0; i < COUNTERS; i++)
        for (; atomic_load(&counters[i].walks) && steps > 0; steps--)
            usleep(WAIT_STEP_US);
    return python.build_value("");
}

// Runs on the main thread, with the GIL.
static int register_closer(void *unused) {
    (void)unused;
    static struct method_definition definition = {"cuflame_at_exit", close_gate, METH_NOARGS, NULL};
    // PyImport_ImportModule would need the running code to have builtins.
    void *module = python.import_module("atexit", NULL, NULL, NULL, 0);
    void *function = module ? python.new_function(&definition, NULL, NULL) : NULL;
    void *result = function ? python.call_method(module, "register", "O", function) : NULL;
    python.release(result);
    python.release(function);
    python.release(module);
    is_set = result != NULL;
    if (result)
        return 0;
    if (python.error_matches(*python.ordinary_exception)) {
        python.clear_error();
        python.release(close_gate(NULL, NULL));
        return 0;
    }
    atomic_store(&armed, false);
    return -1; // a KeyboardInterrupt belongs to the program
}

void finalization_guard_arm(void) {
    if (!atomic_load_explicit(&armed, memory_order_relaxed) && !atomic_exchange(&armed, true) &&
        python.add_pending_call(register_closer, NULL) != 0)
        atomic_store(&armed, false);
}

bool finalization_guard_is_set(void) {
    return is_set;
}

static atomic_int *counter_of(const void *walker) {
    return &counters[hash_mix(0, (uintptr_t)walker) % COUNTERS].walks;
}

bool finalization_guard_enter(const void *walker) {
    atomic_fetch_add(counter_of(walker), 1);
    // The thread that finalises cannot free its own state in the middle of a walk.
    if (!atomic_load(&closed) || pthread_equal(closer, pthread_self()))
        return true;
    finalization_guard_leave(walker);
    return false;
}

void finalization_guard_leave(const void *walker) {
    atomic_fetch_sub_explicit(counter_of(walker), 1, memory_order_release);
}

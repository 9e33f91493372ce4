#include "collector/stacks/python/finalization_guard.h"

#include "base/hash.h"
#include "collector/stacks/python/api.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { COUNTERS = 64, CACHE_LINE = 64, WAIT_STEP_US = 100, MAX_WAIT_STEPS = 20000, METH_NOARGS = 4 };

// Spread out, so that threads seldom share a cache line.
static struct {
    _Alignas(CACHE_LINE) atomic_int walks;
} counters[COUNTERS];

static atomic_bool armed, closed;
static pthread_t closer;
static pid_t owner;

bool finalization_guard_init(void) {
    owner = getpid();
    return python_api_init();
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
    return python_api.build_value("");
}

// Runs on the main thread, with the GIL.
static int register_closer(void *unused) {
    (void)unused;
    static struct python_method definition = {"cuflame_at_exit", (void *)close_gate, METH_NOARGS, NULL};
    // PyImport_ImportModule would need the running code to have builtins.
    void *module = python_api.import_module("atexit", NULL, NULL, NULL, 0);
    void *function = module ? python_api.new_function(&definition, NULL, NULL) : NULL;
    void *result = function ? python_api.call_method(module, "register", "O", function) : NULL;
    python_api.release(result);
    python_api.release(function);
    python_api.release(module);
    if (result)
        return 0;
    if (python_api_clear_error()) {
        python_api.release(close_gate(NULL, NULL));
        return 0;
    }
    atomic_store(&armed, false);
    return -1;
}

void finalization_guard_arm(void) {
    if (!atomic_load_explicit(&armed, memory_order_relaxed) && !atomic_exchange(&armed, true) &&
        python_api.add_pending_call(register_closer, NULL) != 0)
        atomic_store(&armed, false);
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

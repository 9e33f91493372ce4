#include "collector/stacks/python/task.h"

#include "collector/stacks/python/context.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <sys/types.h>

static struct {
    const void *(*attached_thread)(void), *(*own_thread)(void), *(*pending_error)(void);
    void *(*new_variable)(const char *, void *), *(*new_bytes)(const char *, ssize_t),
        *(*set)(void *, void *);
    ssize_t (*hash)(void *);
    void (*release)(void *), (*clear_error)(void);
} python;

static atomic_bool is_ready, is_made;
static void *_Atomic variable; // it lives for ever
static _Atomic int64_t variable_hash;

void python_task_init(void) {
    static atomic_bool is_claimed;
    if (atomic_exchange(&is_claimed, true))
        return;
    void *attached_thread = dlsym(RTLD_DEFAULT, "PyThreadState_GetUnchecked"); // so named since 3.13
    python = (__typeof__(python)){attached_thread ? attached_thread
                                                  : dlsym(RTLD_DEFAULT, "_PyThreadState_UncheckedGet"),
                                  dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState"),
                                  dlsym(RTLD_DEFAULT, "PyErr_Occurred"),
                                  dlsym(RTLD_DEFAULT, "PyContextVar_New"),
                                  dlsym(RTLD_DEFAULT, "PyBytes_FromStringAndSize"),
                                  dlsym(RTLD_DEFAULT, "PyContextVar_Set"),
                                  dlsym(RTLD_DEFAULT, "PyObject_Hash"),
                                  dlsym(RTLD_DEFAULT, "Py_DecRef"),
                                  dlsym(RTLD_DEFAULT, "PyErr_Clear")};
    dlerror(); // the program's next dlerror must not return our error
    is_ready = python.attached_thread && python.own_thread && python.pending_error && python.new_variable &&
               python.new_bytes && python.set && python.hash && python.release && python.clear_error;
}

void python_task_read(const struct python_layout *layout, const char *thread, struct task *task) {
    *task = (struct task){0};
    if (!python_context_entered(layout, thread, task->contexts, MAX_TASK_CONTEXTS))
        return;
    const void *key = variable;
    size_t size = 0;
    task->inherited = key ? python_context_bytes(layout, thread, key, variable_hash, &size) : NULL;
    task->inherited_count = size / sizeof(uint64_t);
}

void python_task_pass_on(const uint64_t *numbers, size_t count) {
    if (!is_ready || !python.attached_thread() || python.attached_thread() != python.own_thread() ||
        python.pending_error())
        return;
    if (!atomic_exchange(&is_made, true)) {
        void *made = python.new_variable("cuflame_ranges", NULL);
        variable_hash = made ? python.hash(made) : 0;
        variable = made;
    }
    void *bytes =
        variable ? python.new_bytes((const char *)numbers, (ssize_t)(count * sizeof *numbers)) : NULL;
    void *token = bytes ? python.set(variable, bytes) : NULL;
    python.release(token);
    python.release(bytes);
    python.clear_error();
}

#include "launch.h"

#include "backward/callers.h"
#include "backward/hook.h"
#include "correlation.h"
#include "prefix.h"
#include "stacks/capture.h"
#include "stacks/label_sets.h"
#include "stacks/slow_path.h"
#include "stacks/thread_labels.h"
#include "warn.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/prctl.h>

enum { NOT_ENTERED = -1 };

struct launching_thread {
    struct capture *capture;
    uint16_t named, labels; // the set with its name alone; that and the labels it was given
    uint32_t labels_version;
    bool runs_autograd;
};

// Not _Thread_local: in a library that is loaded late, that allocates, and aborts when it cannot.
static pthread_key_t thread_key;
static _Atomic uint64_t epoch;
static atomic_bool following, stood_down, sought_hook;

static void forget_thread(void *value) {
    struct launching_thread *thread = value;
    capture_free(thread->capture);
    free(thread);
}

static struct launching_thread *meet_thread(void) {
    struct launching_thread *thread = malloc(sizeof *thread);
    if (!thread)
        return NULL;
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    *thread = (struct launching_thread){.capture = capture_new(),
                                        .named = label_sets_of_thread(name),
                                        .runs_autograd = starts_with(name, AUTOGRAD_THREAD_PREFIX)};
    if (thread->capture && pthread_setspecific(thread_key, thread) == 0)
        return thread;
    forget_thread(thread);
    return NULL;
}

// NULL without memory.
static struct launching_thread *this_thread(void) {
    struct launching_thread *thread = pthread_getspecific(thread_key);
    uint32_t version = thread_labels_version();
    if (thread && thread->labels_version == version)
        return thread;
    sigset_t signals;
    slow_path_enter(&signals);
    thread = thread ? thread : meet_thread();
    if (thread) {
        thread->labels = thread_labels_add(thread->named);
        thread->labels_version = version;
    }
    slow_path_leave(&signals);
    return thread;
}

// A caller counts even while nothing records, or its work could go to one that comes after recording begins.
static int enter_backward(void) {
    struct launching_thread *thread = atomic_load(&stood_down) ? NULL : this_thread();
    if (!thread || thread->runs_autograd) // a checkpoint's call, which is in that thread's own stack
        return NOT_ENTERED;
    struct site site = {ROOT_STACK, thread->labels};
    return callers_enter(atomic_load(&following) ? capture_site(thread->capture, site, NULL) : site);
}

static void leave_backward(int entered) {
    if (entered != NOT_ENTERED && !atomic_load(&stood_down))
        callers_leave(entered);
}

static bool install_hook(void) {
    static const struct backward_listener listener = {enter_backward, leave_backward};
    sigset_t signals;
    slow_path_enter(&signals);
    bool installed = backward_hook_install(&listener);
    slow_path_leave(&signals);
    return installed;
}

int launch_init(struct error *error) {
    static bool has_key;
    has_key = has_key || pthread_key_create(&thread_key, forget_thread) == 0;
    if (!has_key)
        return error_set(error, -EAGAIN, "the process has no thread-specific key left");
    int result = capture_init();
    if (result == 0)
        install_hook();
    return error_from_profile(error, result);
}

// PyTorch may be imported after recording began, but it launches something before its first backward pass.
static void notice_torch(void) {
    if (!install_hook() && !atomic_exchange(&sought_hook, true))
        warn_user("this PyTorch's backward pass will not show under the line that calls it");
    atomic_store(&sought_hook, true);
}

void launch_record(uint32_t correlation_id, const char *call) {
    correlation_prefetch(correlation_id);
    struct launching_thread *thread = this_thread();
    if (!thread)
        return;
    struct site site = {ROOT_STACK, thread->labels};
    if (thread->runs_autograd)
        callers_site(&site);
    site = capture_site(thread->capture, site, call);
    correlation_store(correlation_id,
                      (struct launch_site){site.stack, site.labels,
                                           (uint16_t)atomic_load_explicit(&epoch, memory_order_acquire)});
    if (!atomic_load_explicit(&sought_hook, memory_order_relaxed) && capture_has_met_torch(thread->capture))
        notice_torch();
}

void launch_follow_backward(bool follow) {
    atomic_store(&following, follow);
}

void launch_stand_down(void) {
    atomic_store(&stood_down, true);
}

uint64_t launch_epoch_now(void) {
    return atomic_load(&epoch);
}

void launch_next_epoch(void) {
    atomic_fetch_add(&epoch, 1);
}

uint64_t launch_epoch_from(uint16_t bits) {
    uint64_t now = launch_epoch_now();
    return now - (uint16_t)(now - bits);
}

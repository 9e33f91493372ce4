#include "launch.h"

#include "correlation.h"
#include "stacks/capture.h"
#include "stacks/catalog.h"
#include "stacks/slow_path.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>

struct launching_thread {
    struct capture *capture;
    uint32_t labels;
};

// Not _Thread_local: in a library that is loaded late, that allocates, and aborts when it cannot.
static pthread_key_t thread_key;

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
    thread->labels = profile_intern_labels(catalog_lock(), &(struct label){"thread", name}, 1);
    catalog_unlock();
    thread->capture = capture_new();
    if (thread->capture && pthread_setspecific(thread_key, thread) == 0)
        return thread;
    forget_thread(thread);
    return NULL;
}

int launch_init(struct error *error) {
    static bool has_key;
    has_key = has_key || pthread_key_create(&thread_key, forget_thread) == 0;
    if (!has_key)
        return error_set(error, -EAGAIN, "the process has no thread-specific key left");
    return error_from_profile(error, capture_init());
}

void launch_record(uint32_t correlation_id, const char *call) {
    correlation_prefetch(correlation_id);
    struct launching_thread *thread = pthread_getspecific(thread_key);
    if (!thread) {
        sigset_t signals;
        slow_path_enter(&signals);
        thread = meet_thread();
        slow_path_leave(&signals);
    }
    if (thread)
        correlation_store(correlation_id,
                          (struct launch_site){capture_stack(thread->capture, call), thread->labels});
}

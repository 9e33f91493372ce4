#include "collector/launch/thread.h"

#include "base/background_thread.h"
#include "base/clock.h"
#include "collector/host/command.h"
#include "collector/host/slow_path.h"
#include "collector/stacks/labels/label_sets.h"
#include "collector/stacks/labels/thread_labels.h"
#include "stackmerge/rules/framework.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#define LONG_CALL_NS SECOND

// Not _Thread_local: in a library that is loaded late, that allocates, and aborts when it cannot.
static pthread_key_t thread_key;
static int init_result;
static atomic_bool is_disabled;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct launching_thread *newest;
static uint32_t launches_of_ended;

static void discard(struct launching_thread *thread) {
    open_ranges_free(&thread->ranges);
    capture_free(thread->capture);
    free(thread);
}

static void forget_thread(void *value) {
    struct launching_thread *thread = value;
    if (is_disabled)
        return;
    sigset_t signals;
    slow_path_enter(&signals);
    pthread_mutex_lock(&lock);
    *(thread->previous ? &thread->previous->next : &newest) = thread->next;
    launches_of_ended += thread->launches;
    if (thread->next)
        thread->next->previous = thread->previous;
    pthread_mutex_unlock(&lock);
    slow_path_leave(&signals);
    discard(thread);
}

static struct launching_thread *register_thread(void) {
    struct launching_thread *thread = malloc(sizeof *thread);
    if (!thread)
        return NULL;
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    command_strip_arguments(name);
    *thread = (struct launching_thread){.capture = capture_new(),
                                        .named = label_sets_of_thread(name),
                                        .id = (uint32_t)current_thread_id(),
                                        .is_worker = rule_matches(BACKWARD_THREADS, name),
                                        .call.device = NO_DEVICE};
    open_ranges_init(&thread->ranges);
    if (!thread->capture || pthread_setspecific(thread_key, thread) != 0) {
        discard(thread);
        return NULL;
    }
    pthread_mutex_lock(&lock);
    thread->next = newest;
    if (newest)
        newest->previous = thread;
    newest = thread;
    pthread_mutex_unlock(&lock);
    return thread;
}

struct launching_thread *thread_current(void) {
    if (atomic_load_explicit(&is_disabled, memory_order_relaxed))
        return NULL;
    struct launching_thread *thread = pthread_getspecific(thread_key);
    uint32_t version = thread_labels_version();
    if (thread && thread->labels_version == version)
        return thread;
    sigset_t signals;
    slow_path_enter(&signals);
    thread = thread ? thread : register_thread();
    if (thread) {
        thread->labels = thread_labels_add(thread->named);
        thread->labels_version = version;
    }
    slow_path_leave(&signals);
    return thread;
}

// A child that was forked before any recording may yet begin one.
static void renew_id(void) {
    struct launching_thread *thread = pthread_getspecific(thread_key);
    if (thread)
        thread->id = (uint32_t)current_thread_id();
}

static void init_once(void) {
    init_result = pthread_key_create(&thread_key, forget_thread) == 0 ? catalog_init() : -EAGAIN;
    if (init_result < 0)
        return;
    slow_path_init();
    pthread_atfork(NULL, NULL, renew_id);
}

int thread_init(struct error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, init_once);
    if (init_result == -EAGAIN)
        return error_set(error, -EAGAIN, "the process has no thread-specific key left");
    return error_from_code(error, init_result);
}

bool thread_is_in_call(void) {
    const struct launching_thread *thread = pthread_getspecific(thread_key);
    return thread && thread->call_name;
}

bool threads_have_called_since(int64_t since_ns) {
    bool found = false;
    pthread_mutex_lock(&lock);
    for (const struct launching_thread *thread = newest; thread && !found; thread = thread->next)
        found = thread->call_start_ns || thread->call_end_ns >= since_ns;
    pthread_mutex_unlock(&lock);
    return found;
}

void thread_disable(void) {
    is_disabled = true;
}

void thread_find_calls(int64_t since_ns, int64_t now_ns, struct calls_under_way *calls) {
    calls->long_count = 0;
    calls->oldest_ns = INT64_MAX;
    pthread_mutex_lock(&lock);
    for (const struct launching_thread *thread = newest; thread; thread = thread->next) {
        int64_t start_ns = thread->call_start_ns;
        if (!start_ns || start_ns < since_ns)
            continue;
        struct open_call call = thread->open_call;
        bool is_long =
            now_ns - start_ns >= LONG_CALL_NS && call.is_exact && start_ns == thread->call_start_ns;
        if (is_long && call.device == NO_DEVICE)
            continue; // as a thread's first call, which begins without a context
        if (is_long && calls->long_count < MAX_LONG_CALLS)
            calls->long_calls[calls->long_count++] = (struct event){.start_ns = start_ns,
                                                                    .end_ns = now_ns,
                                                                    .sampling = {1, 1, call.window},
                                                                    .site.epoch = call.epoch,
                                                                    .kind = EVENT_OPEN_CALL,
                                                                    .role = call.role,
                                                                    .device = call.device};
        else if (start_ns < calls->oldest_ns)
            calls->oldest_ns = start_ns;
    }
    pthread_mutex_unlock(&lock);
}

static struct thread_glimpse glimpse(const struct launching_thread *thread) {
    struct thread_glimpse seen = {thread->id, thread->named, capture_runtime_thread(thread->capture),
                                  .call_start_ns = thread->call_start_ns};
    seen.stack = thread->call_stack;
    if (!seen.call_start_ns) {
        seen.call_start_ns = thread->host_call_start_ns;
        seen.stack = seen.call_start_ns ? thread->host_call_stack : seen.stack;
    }
    return seen;
}

size_t threads_glimpse(struct thread_glimpse *glimpses, size_t room) {
    size_t count = 0;
    pthread_mutex_lock(&lock);
    for (const struct launching_thread *thread = newest; thread; thread = thread->next) {
        struct thread_glimpse seen = glimpse(thread);
        size_t at = count < room ? count : 0;
        while (count == room && at < room && glimpses[at].call_start_ns)
            at++;
        if (seen.stack && at < room) {
            glimpses[at] = seen;
            count += count < room;
        }
    }
    pthread_mutex_unlock(&lock);
    return count;
}

uint32_t threads_count_launches(void) {
    pthread_mutex_lock(&lock);
    uint32_t count = launches_of_ended;
    for (const struct launching_thread *thread = newest; thread; thread = thread->next)
        count += thread->launches;
    pthread_mutex_unlock(&lock);
    return count;
}

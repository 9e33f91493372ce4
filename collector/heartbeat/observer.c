#include "collector/heartbeat/observer.h"

#include "base/text.h"
#include "collector/launch/thread.h"
#include "collector/sources/host/host_source.h"
#include "collector/stacks/catalog.h"
#include "collector/stacks/symbols/demangle.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

enum { MAX_KEPT_STACKS = 10000, MAX_GLIMPSES = MAX_HEARTBEAT_THREADS - MAX_SAMPLED_THREADS };

void observer_free(struct observer *observer) {
    stack_resolver_free(observer->resolver);
    id_cache_clear(&observer->store.frames);
    profile_free(observer->store.profile);
    *observer = (struct observer){0};
}

// Where a runtime's threads are sampled, its frames say enough, and the libraries' symbols need not be read
// again.
static bool prepare(struct observer *observer) {
    if (observer->resolver && profile_sizes(observer->store.profile).stacks < MAX_KEPT_STACKS)
        return true;
    observer_free(observer);
    observer->store.profile = profile_new(NULL);
    observer->resolver =
        observer->store.profile
            ? stack_resolver_new(observer->store.profile, !capture_runtime() || !capture_runtime()->sample)
            : NULL;
    return observer->resolver != NULL;
}

// Leaves room for one more frame. What cannot be had is the empty stack.
static uint32_t copy_stack(struct heartbeat *heartbeat, const struct observer *observer, uint32_t stack) {
    const struct profile *from = observer->store.profile;
    struct frame kept[MAX_HEARTBEAT_DEPTH - 1];
    size_t count = 0;
    for (; stack && stack != NO_ID && count < sizeof kept / sizeof *kept;
         stack = profile_stack(from, stack)->parent)
        if (profile_leaf(from, stack)->kind != FRAME_NATIVE || *profile_leaf(from, stack)->file)
            kept[count++] = *profile_leaf(from, stack);
    uint32_t copy = ROOT_STACK;
    while (count)
        copy = profile_push_frame(heartbeat->stacks, copy, kept[--count]);
    return copy == NO_ID ? ROOT_STACK : copy;
}

static uint32_t copy_from_catalog(struct heartbeat *heartbeat, struct observer *observer, uint32_t stack) {
    return copy_stack(heartbeat, observer, stack_resolver_stack(observer->resolver, ROOT_STACK, stack));
}

static void add_caller(struct heartbeat *heartbeat, struct observer *observer,
                       struct heartbeat_thread *thread, const struct thread_glimpse *glimpse,
                       int64_t now_ns) {
    const char *name = profile_label_value(catalog_lock(), glimpse->named & LABELS_ID, "thread");
    catalog_unlock();
    *thread->name = '\0';
    TEXT_APPEND(thread->name, "%s", name ? name : "");
    thread->id = glimpse->id;
    thread->is_main = glimpse->id == (uint32_t)getpid();
    thread->calls_cuda = true;
    thread->call_ns = glimpse->call_start_ns ? MAX(now_ns - glimpse->call_start_ns, 1) : 0;
    thread->is_of_last_call = !thread->call_ns && !thread->stack;
    if (thread->call_ns || !thread->stack)
        thread->stack = copy_from_catalog(heartbeat, observer, glimpse->stack);
}

static void add_threads(struct heartbeat *heartbeat, struct observer *observer, int64_t now_ns) {
    uint32_t stacks[MAX_SAMPLED_THREADS];
    const void *names[MAX_SAMPLED_THREADS];
    size_t sampled = heartbeat->thread_count = host_sample_now(&observer->store, stacks, names);
    for (size_t i = 0; i < sampled; i++)
        heartbeat->threads[i] =
            (struct heartbeat_thread){.stack = copy_stack(heartbeat, observer, stacks[i]), .is_main = i == 0};
    struct thread_glimpse glimpses[MAX_GLIMPSES];
    for (size_t i = threads_glimpse(glimpses, MAX_GLIMPSES); i-- > 0;) {
        size_t at = 0;
        while (at < sampled && (names[at] != glimpses[i].runtime_thread || heartbeat->threads[at].calls_cuda))
            at++;
        add_caller(heartbeat, observer, &heartbeat->threads[at < sampled ? at : heartbeat->thread_count++],
                   &glimpses[i], now_ns);
    }
}

static int oldest_first(const void *left, const void *right) {
    int64_t more_ns =
        ((const struct heartbeat_launch *)right)->age_ns - ((const struct heartbeat_launch *)left)->age_ns;
    return (more_ns > 0) - (more_ns < 0);
}

static void add_launches(struct heartbeat *heartbeat, struct observer *observer,
                         const struct progress_seen *seen, int64_t now_ns) {
    for (const struct unfinished *each = seen->unfinished; each < seen->unfinished + seen->unfinished_count;
         each++) {
        char *plain = demangle(each->name, true);
        uint32_t stack =
            profile_push_frame(heartbeat->stacks, copy_from_catalog(heartbeat, observer, each->stack),
                               (struct frame){plain ? plain : each->name, "", .kind = each->kind});
        free(plain);
        if (stack == NO_ID)
            continue;
        struct heartbeat_launch *launch = &heartbeat->launches[heartbeat->launch_count++];
        *launch = (struct heartbeat_launch){stack, MAX(now_ns - each->start_ns, 0), each->behind,
                                            each->follows_steps, ""};
        TEXT_APPEND(launch->gpu, "%s", each->gpu);
    }
    qsort(heartbeat->launches, heartbeat->launch_count, sizeof *heartbeat->launches, oldest_first);
}

struct heartbeat *observer_look(struct observer *observer, const struct settings *settings,
                                const struct progress_seen *seen, int64_t now_ns) {
    struct heartbeat *heartbeat = prepare(observer) ? heartbeat_new() : NULL;
    if (!heartbeat)
        return NULL;
    struct label labels[MAX_LABELS];
    uint32_t set = profile_intern_labels(heartbeat->stacks, labels, settings_labels(settings, labels));
    heartbeat->labels = set == NO_ID ? NO_LABELS : set;
    heartbeat->mode = seen->mode;
    add_threads(heartbeat, observer, now_ns);
    add_launches(heartbeat, observer, seen, now_ns);
    return heartbeat;
}

#include "collector/adapters/adapter.h"

#include "base/prefix.h"
#include "collector/host/slow_path.h"
#include "collector/host/warn.h"
#include "collector/launch/launch.h"
#include "collector/launch/links.h"
#include "collector/launch/recording_clock.h"

enum { NOT_LINKED = -1 };

static const struct adapter *const *_Atomic known;
static atomic_bool is_settled[MAX_ADAPTERS]; // it is in place, or is not to be tried again
static atomic_bool allowed[HOOKS];

// `has_library` says that there is no point in trying again.
static void install(size_t index, bool has_library) {
    const struct adapter *adapter = known[index];
    bool is_allowed = hook_is_allowed(adapter->hook) && (!adapter->applies || adapter->applies());
    allowed[adapter->hook] = is_allowed;
    bool is_on = is_allowed && adapter->install();
    if (is_on)
        hook_note_on(adapter->hook);
    if ((is_on || has_library) && !atomic_exchange(&is_settled[index], true) && is_allowed && !is_on)
        warn_user("%s", adapter->failure);
}

bool adapter_install_once(struct install_once *once, bool (*put_in_place)(void)) {
    if (!atomic_exchange(&once->is_tried, true))
        once->has_failed = !put_in_place();
    return !once->has_failed;
}

void adapters_install(const struct adapter *const *adapters) {
    sigset_t signals;
    slow_path_enter(&signals);
    known = adapters;
    for (size_t i = 0; adapters[i]; i++)
        install(i, false);
    slow_path_leave(&signals);
}

bool adapter_is_allowed(enum hook hook) {
    return atomic_load_explicit(&allowed[hook], memory_order_relaxed);
}

// A framework may be imported after recording began, but it launches something before it needs its hook.
void adapters_note_library(const char *name) {
    for (size_t i = 0; known && known[i]; i++)
        if (!is_settled[i] && starts_with(name, known[i]->library))
            install(i, true);
}

bool adapter_start(enum hook hook) {
    bool is_on = hook_is_allowed(hook) && thread_init(&(struct error){""}) == 0;
    if (is_on)
        hook_note_on(hook);
    return is_on;
}

// A caller counts even while nothing records, or its work could go to one that comes after recording begins.
int adapter_link(void) {
    struct launching_thread *thread = thread_current();
    if (!thread || thread->is_worker) // as for a checkpoint's backward(), which is in that thread's own stack
        return NOT_LINKED;
    struct launch_site site = {ROOT_STACK, thread->labels, 0};
    if (recording_clock_is_running())
        site = launch_site_in_ranges(thread, NULL);
    return links_enter((struct site){site.stack, site.labels});
}

void adapter_unlink(int link) {
    if (link != NOT_LINKED && thread_current())
        links_leave(link);
}

bool adapter_has_origins(void) {
    return recording_clock_is_running() && !sampler_has_budget();
}

uint32_t adapter_forward_origin(void) {
    struct launching_thread *thread = adapter_has_origins() ? thread_current() : NULL;
    return thread ? insertion_new(capture_runtime_stack(thread->capture), AFTER_BACKWARD) : 0;
}

uint32_t adapter_swap_origin(uint32_t origin) {
    struct launching_thread *thread = thread_current();
    return thread ? capture_swap_origin(thread->capture, origin) : 0;
}

uint32_t adapter_recall(uint64_t hash, uint32_t (*learn)(const void *context), const void *context) {
    struct launching_thread *thread = thread_current();
    uint32_t id = thread ? capture_cache_find(thread->capture, hash) : 0;
    if (id == NO_ID) {
        sigset_t signals;
        slow_path_enter(&signals);
        id = learn(context);
        capture_cache_note(thread->capture, hash, id);
        slow_path_leave(&signals);
    }
    return id;
}

struct adapter_state *adapter_state(void) {
    struct launching_thread *thread = thread_current();
    return thread ? &thread->adapters : NULL;
}

// An error handler may leave a call by an exception or a longjmp. The next call that is no deeper on the
// stack shows that it is over.
bool adapter_enter_call(const char *name, enum call_role role, uintptr_t frame) {
    struct launching_thread *thread = recording_clock_is_running() ? thread_current() : NULL;
    if (!thread || frame < thread->host_call_frame)
        return false;
    thread->host_call = (struct event){.kind = EVENT_CALL,
                                       .role = (uint8_t)role,
                                       .device = NO_DEVICE,
                                       .thread = thread->id,
                                       .sampling = EXACT_WEIGHT,
                                       .call_weight = 1,
                                       .site = launch_site_in_ranges(thread, name)};
    thread->host_call_frame = frame;
    capture_set_forwarded_call(thread->capture, name);
    thread->host_call.start_ns = call_clock_now(&thread->clock);
    atomic_store_explicit(&thread->host_call_stack, thread->host_call.site.stack, memory_order_relaxed);
    atomic_store_explicit(&thread->host_call_start_ns, thread->host_call.start_ns, memory_order_release);
    return true;
}

void adapter_leave_call(uintptr_t frame) {
    struct launching_thread *thread = thread_current();
    if (!thread || frame != thread->host_call_frame)
        return;
    thread->host_call.end_ns = call_clock_now(&thread->clock);
    thread->host_call_frame = 0;
    atomic_store_explicit(&thread->host_call_start_ns, 0, memory_order_relaxed);
    capture_set_forwarded_call(thread->capture, NULL);
    events_add(&thread->host_call);
}

#include "collector/sources/cupti/subscription.h"

#include "collector/host/devices.h"
#include "collector/host/steady_clock.h"
#include "collector/host/warn.h"
#include "collector/sources/cupti/callbacks.h"
#include "collector/sources/cupti/client/api.h"
#include "collector/sources/cupti/client/buffers.h"
#include "collector/sources/cupti/client/driver_files.h"
#include "collector/sources/cupti/client/kinds.h"
#include "collector/sources/cupti/client/migration.h"
#include "collector/sources/cupti/client/unsubscribe.h"
#include "collector/sources/cupti/graphs/body_buffer.h"
#include "collector/sources/cupti/graphs/device_launch.h"
#include "collector/sources/cupti/graphs/graph_events.h"
#include "collector/sources/cupti/graphs/module_watch.h"
#include "collector/sources/cupti/other_tool/other_tool.h"

#include <errno.h>
#include <stdatomic.h>

// CUPTI_CB_DOMAIN_STATE and CUPTI_CBID_STATE_FATAL_ERROR, which the headers of early CUPTI 12 lack.
enum { STATE_DOMAIN = 6, FATAL_ERROR = 1 };

static CUpti_SubscriberHandle subscriber;
// Which calls the callbacks follow. After the last save at exit they only watch the thread that exits.
enum following { FOLLOW_NONE, FOLLOW_ALL, FOLLOW_EXIT };
static _Atomic enum following following;
static pthread_t exiting_thread;
static atomic_bool is_open;
static const char *_Atomic cause_of_death;
static struct call_kind driver_calls[MAX_CALLBACK_ID], runtime_calls[MAX_CALLBACK_ID];

static void give_up(const char *cause) {
    atomic_store(&cause_of_death, cause);
    devices_set_lost(true);
    kinds_abandon();
}

// Returns whether a flush is safe. While the driver starts, it closes its descriptors and opens them again.
static bool check_driver_files(bool is_last) {
    bool has_context = buffers_fence() > 1;
    bool are_gone = !subscription_has_died() && driver_files_are_gone(has_context, is_last);
    if (are_gone && has_context)
        give_up("the program closed the driver's descriptors");
    return !are_gone && !subscription_has_died();
}

// Exit handlers that are older than ours run after it. Other threads are simply cut off.
static void on_call_after_exit(const struct call_kind *kind) {
    static bool warned;
    if (call_role_queues_work(kind->role) && pthread_equal(pthread_self(), exiting_thread) && !warned) {
        warned = true;
        warn_user("GPU work launched by an exit handler, after the last save, is not recorded");
    }
}

static void on_call(const struct call_kind *kind, const CUpti_CallbackData *data) {
    struct call call = {kind,
                        data->correlationId,
                        data->contextUid,
                        data->context,
                        data->functionParams,
                        data->functionReturnValue,
                        &data->symbolName};
    if (data->callbackSite == CUPTI_API_ENTER) {
        (kind->may_use_managed ? migration_watch : migration_watch_if_wanted)();
        callbacks_enter(&call);
    } else {
        callbacks_leave(&call);
    }
}

static void on_resource(CUpti_CallbackId id, const CUpti_ResourceData *data) {
    const CUpti_ModuleResourceData *module = data->resourceDescriptor;
    if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING)
        callbacks_context_end(data->context);
    else if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED && module)
        device_launch_scan(module->pCubin, module->cubinSize);
    else if (data->resourceDescriptor)
        callbacks_graph_event(id, data->resourceDescriptor);
}

static void CUPTIAPI on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *data) {
    (void)unused;
    enum following follows = atomic_load_explicit(&following, memory_order_acquire);
    int saved_errno = errno;
    if ((int)domain == STATE_DOMAIN && id == FATAL_ERROR) {
        give_up("CUPTI met a fatal error and shut down");
    } else if (follows == FOLLOW_ALL && domain == CUPTI_CB_DOMAIN_RESOURCE) {
        on_resource(id, data);
    } else if (id < MAX_CALLBACK_ID &&
               (domain == CUPTI_CB_DOMAIN_DRIVER_API || domain == CUPTI_CB_DOMAIN_RUNTIME_API)) {
        const struct call_kind *kind =
            &(domain == CUPTI_CB_DOMAIN_DRIVER_API ? driver_calls : runtime_calls)[id];
        if (follows == FOLLOW_ALL && kind->role != CALL_IGNORED)
            on_call(kind, data);
        else if (follows == FOLLOW_ALL && domain == CUPTI_CB_DOMAIN_DRIVER_API)
            module_watch_take_call(id, data);
        else if (follows == FOLLOW_EXIT)
            on_call_after_exit(kind);
    }
    errno = saved_errno;
}

// Returns CUPTI_SUCCESS if it enabled any.
static CUptiResult enable_calls(CUpti_CallbackDomain domain, struct call_kind *calls) {
    CUptiResult outcome = CUPTI_ERROR_NOT_SUPPORTED;
    for (uint32_t id = 1; id < MAX_CALLBACK_ID; id++) {
        const char *name = NULL;
        if (!*calls[id].name && cupti.callback_name(domain, id, &name) == CUPTI_SUCCESS && name) {
            calls[id] = calls_describe(name);
            // The driver's callback covers these, and their names are found on the stack for less.
            if (domain == CUPTI_CB_DOMAIN_RUNTIME_API && calls[id].role == CALL_LAUNCH)
                calls[id].role = CALL_IGNORED;
        }
        if (calls[id].role == CALL_IGNORED)
            continue;
        CUptiResult result = cupti.enable_callback(1, subscriber, domain, id);
        outcome = outcome == CUPTI_SUCCESS ? outcome : result;
    }
    return outcome;
}

// Without any but the driver's calls, the profile only lacks detail.
static int enable_callbacks(struct error *error) {
    CUptiResult result = enable_calls(CUPTI_CB_DOMAIN_DRIVER_API, driver_calls);
    enable_calls(CUPTI_CB_DOMAIN_RUNTIME_API, runtime_calls);
    cupti.enable_callback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                          CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
    module_watch_open(subscriber);
    for (const uint32_t *id = graph_event_ids; *id; id++)
        cupti.enable_callback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, *id);
    cupti.enable_callback(1, subscriber, (CUpti_CallbackDomain)STATE_DOMAIN, FATAL_ERROR);
    return cupti_api_check(result, "report launches", error);
}

static uint64_t CUPTIAPI tell_time(void) {
    return (uint64_t)steady_clock_ns();
}

static void CUPTIAPI take_back(CUcontext context, uint32_t stream, uint8_t *data, size_t size, size_t used) {
    if (!buffers_take_back(data, used))
        other_tool_give_back(context, stream, data, size,
                             0); // it has stopped, and the times are by our clock
}

// Device memory cannot be read after a kernel's fault, nor while another thread is in a blocking copy, and
// the times of finished work would be lost in it. Confidential computing refuses this.
static void keep_times_on_the_host(void) {
    cupti.set_attribute(CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED, &(size_t){sizeof(uint8_t)},
                        &(uint8_t){1});
}

int subscription_open(struct error *error) {
    int result = cupti_api_check(cupti.subscribe(&subscriber, on_callback, NULL), "start", error);
    if (result < 0)
        return result;
    atomic_store(&cause_of_death, NULL);
    devices_set_lost(false);
    following = FOLLOW_ALL;
    // Callbacks first, so that no record comes without its stack.
    result = enable_callbacks(error);
    if (result == 0)
        result = cupti_api_check(cupti.register_clock(tell_time), "take a clock", error);
    if (result == 0)
        result = cupti_api_check(cupti.register_buffers(buffers_lend, take_back), "take buffers", error);
    if (result == 0) {
        other_tool_recall_its_buffers();
        keep_times_on_the_host();
        body_buffer_enlarge();
        result = kinds_open(error);
    }
    if (result < 0)
        subscription_close();
    else
        check_driver_files(false);
    atomic_store(&is_open, result == 0);
    return result;
}

bool subscription_is_usable(void) {
    return atomic_load(&is_open) && !subscription_has_died();
}

void subscription_flush(bool everything) {
    if (atomic_load(&is_open) && check_driver_files(everything))
        cupti_api_flush(everything ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
}

int64_t subscription_take_dropped(void) {
    size_t count = 0;
    return subscription_is_usable() && cupti.dropped(NULL, 0, &count) == CUPTI_SUCCESS ? (int64_t)count : 0;
}

bool subscription_has_died(void) {
    return subscription_cause_of_death() != NULL;
}

const char *subscription_cause_of_death(void) {
    return atomic_load(&cause_of_death);
}

void subscription_close(void) {
    atomic_store(&is_open, false);
    bool may_flush = check_driver_files(true);
    kinds_close();
    if (!subscription_has_died()) {
        migration_stop();
        if (may_flush)
            cupti_api_flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
        unsubscribe_safely(subscriber);
    }
    buffers_give_up_lent();
    subscription_ignore_calls();
}

// Shutting CUPTI down at exit can crash, so it is only emptied.
void subscription_end_for_exit(pthread_t thread) {
    kinds_abandon();
    subscription_flush(true);
    exiting_thread = thread;
    following = FOLLOW_EXIT;
}

void subscription_ignore_calls(void) {
    following = FOLLOW_NONE;
}

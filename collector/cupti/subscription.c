#include "subscription.h"

#include "api.h"
#include "buffers.h"
#include "prefix.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { MAX_CALLBACK_ID = 2048, MAX_CALL_NAME = 48 };
// CUPTI_CB_DOMAIN_STATE and CUPTI_CBID_STATE_FATAL_ERROR, which the headers of early CUPTI 12 lack.
enum { STATE_DOMAIN = 6, FATAL_ERROR = 1 };

// Not CUPTI_ACTIVITY_KIND_KERNEL, which makes kernels run one at a time.
static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                           CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET};

static CUpti_SubscriberHandle subscriber;
static launch_listener *_Atomic current_listener;
static atomic_bool died;
static char call_names[MAX_CALLBACK_ID][MAX_CALL_NAME];

static void CUPTIAPI on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *data) {
    (void)unused;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API) {
        const CUpti_CallbackData *call = data;
        launch_listener *listener = atomic_load_explicit(&current_listener, memory_order_acquire);
        if (call->callbackSite != CUPTI_API_ENTER || !listener || id >= MAX_CALLBACK_ID || !*call_names[id])
            return;
        int saved_errno = errno;
        listener(call->correlationId, call_names[id]);
        errno = saved_errno;
    } else if ((int)domain == STATE_DOMAIN && id == FATAL_ERROR) {
        atomic_store(&died, true);
    }
}

// By name rather than by id, so that calls newer than our headers are covered.
static bool queues_work(const char *name) {
    static const char *const prefixes[] = {"cuLaunch", "cuGraphLaunch", "cuMemcpy", "cuMemset"};
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (starts_with(name, prefixes[i]))
            return !strstr(name, "HostFunc");
    return false;
}

static int enable_callbacks(struct error *error) {
    size_t enabled = 0;
    CUptiResult refusal = CUPTI_ERROR_NOT_SUPPORTED;
    for (uint32_t id = 1; id < MAX_CALLBACK_ID; id++) {
        const char *name = NULL;
        if (cupti.callback_name(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) != CUPTI_SUCCESS || !name ||
            !queues_work(name))
            continue;
        // Without "_v2" and "_ptsz", which no source code shows.
        if (!*call_names[id])
            (void)snprintf(call_names[id], MAX_CALL_NAME, "%.*s", (int)strcspn(name, "_"), name);
        CUptiResult result = cupti.enable_callback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
        enabled += result == CUPTI_SUCCESS;
        refusal = result == CUPTI_SUCCESS ? refusal : result;
    }
    cupti.enable_callback(1, subscriber, (CUpti_CallbackDomain)STATE_DOMAIN, FATAL_ERROR);
    return enabled ? 0 : cupti_api_check(refusal, "report launches", error);
}

int subscription_open(launch_listener *listener, struct error *error) {
    int result = cupti_api_check(cupti.subscribe(&subscriber, on_callback, NULL), "start", error);
    if (result < 0)
        return result;
    atomic_store(&died, false);
    atomic_store(&current_listener, listener);
    // Callbacks first, so that no record comes without its stack.
    result = enable_callbacks(error);
    if (result == 0)
        result =
            cupti_api_check(cupti.register_buffers(buffers_lend, buffers_take_back), "take buffers", error);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds && result == 0; i++)
        result = cupti_api_check(cupti.enable(kinds[i]), "record GPU activity", error);
    if (result < 0)
        subscription_close();
    return result;
}

void subscription_flush(bool everything) {
    if (!subscription_has_died())
        cupti.flush(everything ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
}

int64_t subscription_take_dropped(void) {
    size_t count = 0;
    return !subscription_has_died() && cupti.dropped(NULL, 0, &count) == CUPTI_SUCCESS ? (int64_t)count : 0;
}

bool subscription_has_died(void) {
    return atomic_load(&died);
}

void subscription_close(void) {
    if (!subscription_has_died()) {
        for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
            cupti.disable(kinds[i]);
        cupti.flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
        cupti.unsubscribe(subscriber);
    }
    buffers_give_up_lent();
    subscription_redirect(NULL);
}

void subscription_redirect(launch_listener *listener) {
    atomic_store(&current_listener, listener);
}

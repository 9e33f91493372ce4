#include "collector/sources/cupti/other_tool/other_tool.h"

#include "base/clock.h"
#include "collector/sources/cupti/client/buffers.h"
#include "collector/sources/cupti/client/unsubscribe.h"
#include "collector/sources/cupti/other_tool/shadow_buffers.h"

#include <stdatomic.h>
#include <string.h>

#define MAX_RECALL_NS (100 * MILLISECOND)

enum { MAX_DOMAINS = 16, MAX_KINDS = 256, MAX_SHARED = 64 };

static struct {
    CUpti_SubscriberHandle handle; // NULL while it is put aside
    CUpti_SubscriberHandle given;
    CUpti_CallbackFunc callback; // NULL if it has not subscribed
    void *data;
    bool enabled[MAX_DOMAINS][MAX_CALLBACK_ID];
} subscription;
static CUpti_TimestampCallbackFunc its_clock;
static _Atomic CUpti_BuffersCallbackRequestFunc its_request;
static _Atomic CUpti_BuffersCallbackCompleteFunc its_complete;
static atomic_int buffers_out;
static atomic_bool is_recalled; // CUPTI has been given our functions for buffers in place of its
static uint64_t recalled_mark;  // older buffers of ours are not waited for again
static bool kinds[MAX_KINDS];
static CUpti_SubscriberHandle shared[MAX_SHARED];
static size_t shared_count;
static bool has_shared, is_restored, is_preparing, has_recorded, has_flushed;

static bool any(const bool *flags, size_t count) {
    return memchr(flags, true, count) != NULL;
}

bool other_tool_is_busy(void) {
    return shared_count ||
           (is_restored && (is_preparing || any(kinds, MAX_KINDS) || (buffers_out > 0 && !has_flushed) ||
                            any(subscription.enabled[CUPTI_CB_DOMAIN_DRIVER_API], MAX_CALLBACK_ID) ||
                            any(subscription.enabled[CUPTI_CB_DOMAIN_RUNTIME_API], MAX_CALLBACK_ID)));
}

static void count_as_back(void) {
    for (int out = buffers_out; out > 0 && !atomic_compare_exchange_weak(&buffers_out, &out, out - 1);)
        continue;
}

// A launching thread may be preempted in here, or on its way here, during a hand-over. Its buffer would
// swallow our records, so it either counts in time for the recall, or is one of ours.
static void CUPTIAPI lend(uint8_t **data, size_t *size, size_t *max_records) {
    buffers_out++;
    bool is_ours = is_recalled;
    (is_ours ? buffers_lend : atomic_load(&its_request))(data, size, max_records);
    if (is_ours || !*data)
        count_as_back();
    else
        *data = shadow_buffers_wrap(*data, *size);
}

void other_tool_give_back(CUcontext context, uint32_t stream, uint8_t *data, size_t size, size_t used) {
    CUpti_BuffersCallbackCompleteFunc complete = its_complete;
    if (!complete)
        return;
    complete(context, stream, shadow_buffers_unwrap(data, used), size, used);
    count_as_back();
}

static void CUPTIAPI take_back(CUcontext context, uint32_t stream, uint8_t *data, size_t size, size_t used) {
    if (!buffers_reclaim(data))
        other_tool_give_back(context, stream, data, size, used);
}

// A buffer that CUPTI has only just asked for is not in the next flush.
static void recall(bool (*are_out)(void)) {
    int64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + MAX_RECALL_NS;
    while (are_out() && clock_ns(CLOCK_MONOTONIC) < deadline_ns)
        cupti_api_flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

static bool ours_are_out(void) {
    return buffers_are_out(recalled_mark);
}

static bool its_are_out(void) {
    return buffers_out > 0;
}

void other_tool_recall_our_buffers(void) {
    uint64_t fence = buffers_fence();
    recall(ours_are_out);
    recalled_mark = fence;
}

void other_tool_recall_its_buffers(void) {
    is_recalled = true;
    recall(its_are_out);
    buffers_out = 0;
}

static void subscribe_again(void) {
    if (cupti.subscribe(&subscription.handle, subscription.callback, subscription.data) != CUPTI_SUCCESS) {
        subscription.handle = NULL;
        return;
    }
    for (uint32_t domain = 0; domain < MAX_DOMAINS; domain++)
        for (uint32_t id = 0; id < MAX_CALLBACK_ID; id++)
            if (subscription.enabled[domain][id])
                cupti.enable_callback(1, subscription.handle, domain, id);
}

void other_tool_restore(bool is_new) {
    if (is_restored)
        return;
    if (is_new)
        other_tool_note_finalize();
    is_restored = true;
    is_recalled = is_preparing = has_recorded = false;
    if (subscription.callback)
        subscribe_again();
    if (its_clock)
        cupti.register_clock(its_clock);
    if (its_request)
        cupti.register_buffers(lend, take_back);
}

void other_tool_suspend(void) {
    if (!is_restored)
        return;
    for (uint32_t kind = 0; kind < MAX_KINDS; kind++)
        if (kinds[kind])
            cupti.disable(kind);
    memset(kinds, 0, sizeof kinds);
    if (buffers_out > 0)
        cupti_api_flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    if (subscription.handle)
        unsubscribe_safely(subscription.handle);
    subscription.handle = NULL;
    is_restored = false;
}

// With NULL it finds a free place.
static CUpti_SubscriberHandle *find_shared(CUpti_SubscriberHandle subscriber) {
    for (size_t i = 0; i < MAX_SHARED; i++)
        if (shared[i] == subscriber)
            return &shared[i];
    return NULL;
}

CUpti_SubscriberHandle other_tool_handle_for(CUpti_SubscriberHandle given) {
    if (find_shared(given) || !subscription.callback)
        return given;
    return given == subscription.given ? subscription.handle : NULL;
}

bool other_tool_has_shared(void) {
    return has_shared;
}

static void forget_subscription(void) {
    memset(&subscription, 0, sizeof subscription);
    is_preparing = false;
}

static void prepare(void) {
    is_preparing = !has_recorded;
}

void other_tool_note_subscribe(CUpti_SubscriberHandle subscriber, CUpti_CallbackFunc callback, void *data) {
    forget_subscription();
    subscription.handle = subscription.given = subscriber;
    subscription.callback = callback;
    subscription.data = data;
    has_recorded = any(kinds, MAX_KINDS);
    prepare();
}

void other_tool_note_shared(CUpti_SubscriberHandle subscriber) {
    CUpti_SubscriberHandle *place = find_shared(NULL);
    if (place)
        *place = subscriber;
    shared_count += place != NULL;
    has_shared = true;
}

void other_tool_note_unsubscribe(CUpti_SubscriberHandle given) {
    CUpti_SubscriberHandle *place = given ? find_shared(given) : NULL;
    if (place) {
        *place = NULL;
        shared_count--;
    } else if (given == subscription.given || !subscription.callback) {
        forget_subscription();
    }
}

void other_tool_note_finalize(void) {
    forget_subscription();
    memset(kinds, 0, sizeof kinds);
    its_clock = NULL;
    is_restored = false;
}

void other_tool_note_callbacks(CUpti_SubscriberHandle given, int64_t domain, int64_t id, bool on) {
    if (find_shared(given) || (subscription.callback && given != subscription.given))
        return;
    for (int64_t each = 0; each < MAX_DOMAINS; each++) {
        if (domain != ALL_IDS && domain != each)
            continue;
        if (id == ALL_IDS)
            memset(subscription.enabled[each], on, MAX_CALLBACK_ID);
        else if (id < MAX_CALLBACK_ID)
            subscription.enabled[each][id] = on;
    }
    if (on)
        prepare();
}

void other_tool_note_clock(CUpti_TimestampCallbackFunc clock) {
    its_clock = clock;
    prepare();
}

void other_tool_note_kind(CUpti_ActivityKind kind, bool on) {
    if ((uint32_t)kind >= MAX_KINDS || kinds[kind] == on)
        return;
    kinds[kind] = on;
    has_recorded = true;
    is_preparing = has_flushed = false;
}

void other_tool_note_forced_flush(void) {
    has_flushed = true;
}

CUptiResult other_tool_register_buffers(CUpti_BuffersCallbackRequestFunc request,
                                        CUpti_BuffersCallbackCompleteFunc complete) {
    if (!request || !complete)
        return cupti.register_buffers(request, complete);
    its_complete = complete;
    its_request = request;
    is_recalled = false;
    prepare();
    return cupti.register_buffers(lend, take_back);
}

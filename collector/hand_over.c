#include "hand_over.h"

#include "clock.h"
#include "cupti/guest.h"
#include "cupti/unsubscribe.h"
#include "lifecycle.h"
#include "loaded/redirect.h"
#include "recorder.h"
#include "warn.h"

// The job stands still for these. Work that runs for longer is counted as unfinished.
#define MAX_SETTLE_NS (2 * SECOND)
#define MAX_LOCK_NS (5 * SECOND)

// A call that starts something needs CUPTI. One that stops something must not reach it while it is ours.
enum purpose { TO_SUBSCRIBE, TO_START, TO_STOP };

// Without the lock, at exit or in a forked child, a call is only passed on.
struct visit {
    bool is_followed, reaches_cupti;
    CUpti_SubscriberHandle subscriber; // NULL to use the caller's
    bool is_put_aside;
};

static unsigned visits;

static bool lock(void) {
    struct error ignored;
    return lifecycle_enter_within(MAX_LOCK_NS, &ignored) == 0;
}

// The lock is not held during the call, from which CUPTI may call the tool, and that CUPTI again.
static struct visit begin(enum purpose purpose) {
    bool is_locked = lock();
    if (is_locked && purpose != TO_STOP && recorder_is_listening()) {
        uint64_t mark = recorder_mark(NULL);
        lifecycle_leave();
        lifecycle_settle(mark, MAX_SETTLE_NS);
        is_locked = lock();
    }
    if (!is_locked)
        return (struct visit){.reaches_cupti = true};
    if (purpose != TO_STOP) {
        recorder_lend();
        guest_seat(purpose == TO_SUBSCRIBE);
        if (!recorder_is_listening())
            guest_recall_our_buffers();
    }
    visits++;
    struct visit visit = {true, !recorder_is_listening(), guest_subscriber(), guest_is_put_aside()};
    lifecycle_leave();
    return visit;
}

// If this returns true, note what the call has done, and then call `end`.
static bool follow(struct visit visit) {
    return visit.is_followed && lock();
}

static void end(void) {
    struct error error;
    if (--visits == 0 && !guest_is_busy() && recorder_take_back(&error) < 0)
        warn_user("not recording any more: %s", error.text);
    lifecycle_leave();
}

static bool has_subscription(struct visit visit) {
    return visit.reaches_cupti && !visit.is_put_aside;
}

static CUpti_SubscriberHandle handle_for(struct visit visit, CUpti_SubscriberHandle given) {
    return visit.subscriber ? visit.subscriber : given;
}

static CUptiResult end_subscribing(struct visit visit, CUptiResult result,
                                   const CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
                                   void *data) {
    if (follow(visit)) {
        if (result == CUPTI_SUCCESS)
            guest_note_subscribe(*subscriber, callback, data);
        end();
    }
    return result;
}

static CUptiResult subscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback, void *data) {
    struct visit visit = begin(TO_SUBSCRIBE);
    return end_subscribing(visit, cupti.subscribe(subscriber, callback, data), subscriber, callback, data);
}

static CUptiResult subscribe_by_name(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
                                     void *data, void *options) {
    struct visit visit = begin(TO_SUBSCRIBE);
    return end_subscribing(visit, cupti.subscribe_by_name(subscriber, callback, data, options), subscriber,
                           callback, data);
}

static CUptiResult unsubscribe(CUpti_SubscriberHandle subscriber) {
    struct visit visit = begin(TO_STOP);
    CUptiResult result =
        has_subscription(visit) ? unsubscribe_safely(handle_for(visit, subscriber)) : CUPTI_SUCCESS;
    if (follow(visit)) {
        guest_note_unsubscribe();
        end();
    }
    return result;
}

static CUptiResult end_enabling(struct visit visit, CUptiResult result, int64_t domain, int64_t id, bool on) {
    if (follow(visit)) {
        if (result == CUPTI_SUCCESS)
            guest_note_callbacks(domain, id, on);
        end();
    }
    return result;
}

// Id 0 is no call's. Proton switches it, and CUPTI then calls no later subscriber.
static CUptiResult enable_callback(uint32_t on, CUpti_SubscriberHandle subscriber,
                                   CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    struct visit visit = begin(on ? TO_START : TO_STOP);
    CUptiResult result = has_subscription(visit) && id != 0
                             ? cupti.enable_callback(on, handle_for(visit, subscriber), domain, id)
                             : CUPTI_SUCCESS;
    return end_enabling(visit, result, domain, id, on);
}

static CUptiResult enable_domain(uint32_t on, CUpti_SubscriberHandle subscriber,
                                 CUpti_CallbackDomain domain) {
    struct visit visit = begin(on ? TO_START : TO_STOP);
    CUptiResult result = has_subscription(visit)
                             ? cupti.enable_domain(on, handle_for(visit, subscriber), domain)
                             : CUPTI_SUCCESS;
    return end_enabling(visit, result, domain, ALL_IDS, on);
}

static CUptiResult enable_all_domains(uint32_t on, CUpti_SubscriberHandle subscriber) {
    struct visit visit = begin(on ? TO_START : TO_STOP);
    CUptiResult result =
        has_subscription(visit) ? cupti.enable_all_domains(on, handle_for(visit, subscriber)) : CUPTI_SUCCESS;
    return end_enabling(visit, result, ALL_IDS, ALL_IDS, on);
}

static CUptiResult register_buffers(CUpti_BuffersCallbackRequestFunc request,
                                    CUpti_BuffersCallbackCompleteFunc complete) {
    if (!follow(begin(TO_START)))
        return cupti.register_buffers(request, complete);
    CUptiResult result = guest_register_buffers(request, complete);
    end();
    return result;
}

static CUptiResult register_clock(CUpti_TimestampCallbackFunc clock) {
    struct visit visit = begin(TO_START);
    CUptiResult result = cupti.register_clock(clock);
    if (follow(visit)) {
        if (result == CUPTI_SUCCESS)
            guest_note_clock(clock);
        end();
    }
    return result;
}

// CUPTI's attributes must not change while it records.
static CUptiResult set_attribute(CUpti_ActivityAttribute attribute, size_t *size, void *value) {
    struct visit visit = begin(TO_START);
    CUptiResult result = cupti.set_attribute(attribute, size, value);
    if (follow(visit))
        end();
    return result;
}

static CUptiResult end_switching(struct visit visit, CUptiResult result, CUpti_ActivityKind kind, bool on) {
    if (follow(visit)) {
        if (result == CUPTI_SUCCESS || !on)
            guest_note_kind(kind, on);
        end();
    }
    return result;
}

static CUptiResult enable(CUpti_ActivityKind kind) {
    struct visit visit = begin(TO_START);
    return end_switching(visit, cupti.enable(kind), kind, true);
}

static CUptiResult enable_and_dump(CUpti_ActivityKind kind) {
    struct visit visit = begin(TO_START);
    return end_switching(visit, cupti.enable_and_dump(kind), kind, true);
}

static CUptiResult enable_context(CUcontext context, CUpti_ActivityKind kind) {
    struct visit visit = begin(TO_START);
    return end_switching(visit, cupti.enable_context(context, kind), kind, true);
}

static CUptiResult disable(CUpti_ActivityKind kind) {
    struct visit visit = begin(TO_STOP);
    return end_switching(visit, visit.reaches_cupti ? cupti.disable(kind) : CUPTI_SUCCESS, kind, false);
}

static CUptiResult disable_context(CUcontext context, CUpti_ActivityKind kind) {
    struct visit visit = begin(TO_STOP);
    return end_switching(visit, visit.reaches_cupti ? cupti.disable_context(context, kind) : CUPTI_SUCCESS,
                         kind, false);
}

static CUptiResult flush(uint32_t flags) {
    struct visit visit = begin(TO_STOP);
    CUptiResult result = visit.reaches_cupti ? cupti.flush(flags) : CUPTI_SUCCESS;
    if (follow(visit)) {
        if (flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED)
            guest_note_forced_flush();
        end();
    }
    return result;
}

// A graph that we have recorded may fail once CUPTI is shut down. So while a recording is open, only what the
// tool itself has set up is undone.
static CUptiResult finalize(void) {
    if (!follow(begin(TO_STOP)))
        return cupti.finalize();
    bool is_needed = recorder_is_open();
    if (is_needed)
        guest_dismiss();
    guest_note_finalize();
    end();
    return is_needed ? CUPTI_SUCCESS : cupti.finalize();
}

void hand_over_watch(void) {
    static bool done;
    if (done || !recorder_is_listening())
        return;
    done = true;
    // Those that stop come first, so that after a failure no tool is seen to start but not to finish.
    const struct redirection redirections[] = {
        {"cuptiFinalize", cupti.finalize, finalize},
        {"cuptiUnsubscribe", cupti.unsubscribe, unsubscribe},
        {"cuptiActivityFlushAll", cupti.flush, flush},
        {"cuptiActivityDisable", cupti.disable, disable},
        {"cuptiActivityDisableContext", cupti.disable_context, disable_context},
        {"cuptiEnableCallback", cupti.enable_callback, enable_callback},
        {"cuptiEnableDomain", cupti.enable_domain, enable_domain},
        {"cuptiEnableAllDomains", cupti.enable_all_domains, enable_all_domains},
        {"cuptiActivityEnable", cupti.enable, enable},
        {"cuptiActivityEnableAndDump", cupti.enable_and_dump, enable_and_dump},
        {"cuptiActivityEnableContext", cupti.enable_context, enable_context},
        {"cuptiActivitySetAttribute", cupti.set_attribute, set_attribute},
        {"cuptiActivityRegisterCallbacks", cupti.register_buffers, register_buffers},
        {"cuptiActivityRegisterTimestampCallback", cupti.register_clock, register_clock},
        {"cuptiSubscribe", cupti.subscribe, subscribe},
        {"cuptiSubscribe_v2", cupti.subscribe_by_name, subscribe_by_name}};
    if (!redirect_functions(redirections, sizeof redirections / sizeof *redirections))
        warn_user("this system forbids watching for other profilers; run them within cuflame.paused()");
}

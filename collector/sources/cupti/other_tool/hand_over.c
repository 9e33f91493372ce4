#include "collector/sources/cupti/other_tool/hand_over.h"

#include "collector/host/discovery/hooks.h"
#include "collector/host/redirect.h"
#include "collector/host/warn.h"
#include "collector/sources/cupti/client/unsubscribe.h"
#include "collector/sources/cupti/other_tool/other_tool.h"

#include <pthread.h>

enum { MAX_NOTES = 256 };

// A call that starts something needs CUPTI. One that stops something must not reach it while it is ours.
enum purpose { TO_SUBSCRIBE, TO_START, TO_STOP };

// One call of CUPTI by the other tool. Without the lock, at exit or in a forked child, it is only passed on.
struct interception {
    bool is_followed, reaches_cupti;
    CUpti_SubscriberHandle subscriber; // in place of the caller's; NULL if its call must not reach CUPTI
};

// What a call has done.
struct note {
    enum { NOTHING, SUBSCRIBED, SHARED, UNSUBSCRIBED, CALLBACKS, CLOCK, KIND, FORCED_FLUSH } what;
    bool on;
    CUpti_SubscriberHandle subscriber;
    CUpti_CallbackFunc callback;
    void *data;
    CUpti_TimestampCallbackFunc clock;
    int64_t domain, id; // the second may be a kind
};

// CUpti_SubscriberParams, which older headers lack.
struct subscriber_options {
    size_t size;
    const char *name, *old_name;
    size_t old_name_size;
    uint8_t allows_several;
};

static const struct hand_over_host *collector;
static unsigned interceptions;
// What the intercepted calls have done, kept until the control lock can be taken.
static pthread_mutex_t notes_lock = PTHREAD_MUTEX_INITIALIZER;
static struct note notes[MAX_NOTES];
static size_t note_count, ended_interceptions;

static void apply(const struct note *note) {
    if (note->what == SUBSCRIBED)
        other_tool_note_subscribe(note->subscriber, note->callback, note->data);
    else if (note->what == SHARED)
        other_tool_note_shared(note->subscriber);
    else if (note->what == UNSUBSCRIBED)
        other_tool_note_unsubscribe(note->subscriber);
    else if (note->what == CALLBACKS)
        other_tool_note_callbacks(note->subscriber, note->domain, note->id, note->on);
    else if (note->what == CLOCK)
        other_tool_note_clock(note->clock);
    else if (note->what == KIND)
        other_tool_note_kind((CUpti_ActivityKind)note->id, note->on);
    else if (note->what == FORCED_FLUSH)
        other_tool_note_forced_flush();
}

// These two need the lock.
static void apply_notes(void) {
    pthread_mutex_lock(&notes_lock);
    for (size_t i = 0; i < note_count; i++)
        apply(&notes[i]);
    interceptions -= (unsigned)ended_interceptions;
    note_count = ended_interceptions = 0;
    pthread_mutex_unlock(&notes_lock);
}

static void take_back_if_free(void) {
    apply_notes();
    struct error error;
    if (interceptions == 0 && !other_tool_is_busy() && collector->take_back(&error) < 0)
        warn_user("not recording any more: %s", error.text);
}

// The lock is not held during the call, from which CUPTI may call the tool, and that CUPTI again.
static struct interception begin(enum purpose purpose, CUpti_SubscriberHandle given) {
    if (!collector->lock(purpose != TO_STOP))
        return (struct interception){false, true, given};
    apply_notes();
    if (purpose != TO_STOP) {
        collector->lend();
        other_tool_restore(purpose == TO_SUBSCRIBE);
        if (!collector->has_cupti())
            other_tool_recall_our_buffers();
    }
    interceptions++;
    bool reaches_cupti = !collector->has_cupti();
    struct interception interception = {true, reaches_cupti,
                                        reaches_cupti ? other_tool_handle_for(given) : NULL};
    collector->unlock();
    return interception;
}

// If the lock is held for long, as by a thread that waits for this very call, its holder takes CUPTI back.
static CUptiResult end(struct interception interception, CUptiResult result, struct note note) {
    if (!interception.is_followed)
        return result;
    pthread_mutex_lock(&notes_lock);
    if (note_count < MAX_NOTES && (result == CUPTI_SUCCESS || note.what == UNSUBSCRIBED ||
                                   note.what == FORCED_FLUSH || (note.what == KIND && !note.on)))
        notes[note_count++] = note;
    ended_interceptions++;
    pthread_mutex_unlock(&notes_lock);
    if (collector->lock(false)) {
        take_back_if_free();
        collector->unlock();
    } else {
        collector->defer(take_back_if_free);
    }
    return result;
}

static CUptiResult subscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback, void *data) {
    struct interception interception = begin(TO_SUBSCRIBE, NULL);
    CUptiResult result = cupti.subscribe(subscriber, callback, data);
    return end(interception, result,
               (struct note){SUBSCRIBED, .subscriber = result ? NULL : *subscriber, callback, .data = data});
}

static CUptiResult subscribe_by_name(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
                                     void *data, struct subscriber_options *options) {
    bool shares = options && options->size > offsetof(struct subscriber_options, allows_several) &&
                  options->allows_several;
    struct interception interception = begin(TO_SUBSCRIBE, NULL);
    CUptiResult result = cupti.subscribe_by_name(subscriber, callback, data, options);
    return end(interception, result,
               (struct note){shares ? SHARED : SUBSCRIBED, .subscriber = result ? NULL : *subscriber,
                             callback, .data = data});
}

static CUptiResult unsubscribe(CUpti_SubscriberHandle given) {
    struct interception interception = begin(TO_STOP, given);
    return end(interception,
               interception.subscriber ? unsubscribe_safely(interception.subscriber) : CUPTI_SUCCESS,
               (struct note){UNSUBSCRIBED, .subscriber = given});
}

// Id 0 is no call's. Proton switches it, and CUPTI then calls no later subscriber.
static CUptiResult enable_callback(uint32_t on, CUpti_SubscriberHandle given, CUpti_CallbackDomain domain,
                                   CUpti_CallbackId id) {
    struct interception interception = begin(on ? TO_START : TO_STOP, given);
    return end(interception,
               interception.subscriber && id != 0
                   ? cupti.enable_callback(on, interception.subscriber, domain, id)
                   : CUPTI_SUCCESS,
               (struct note){CALLBACKS, .subscriber = given, .domain = domain, .id = id, .on = on});
}

static CUptiResult enable_domain(uint32_t on, CUpti_SubscriberHandle given, CUpti_CallbackDomain domain) {
    struct interception interception = begin(on ? TO_START : TO_STOP, given);
    return end(interception,
               interception.subscriber ? cupti.enable_domain(on, interception.subscriber, domain)
                                       : CUPTI_SUCCESS,
               (struct note){CALLBACKS, .subscriber = given, .domain = domain, .id = ALL_IDS, .on = on});
}

static CUptiResult enable_all_domains(uint32_t on, CUpti_SubscriberHandle given) {
    struct interception interception = begin(on ? TO_START : TO_STOP, given);
    return end(interception,
               interception.subscriber ? cupti.enable_all_domains(on, interception.subscriber)
                                       : CUPTI_SUCCESS,
               (struct note){CALLBACKS, .subscriber = given, .domain = ALL_IDS, .id = ALL_IDS, .on = on});
}

static CUptiResult register_buffers(CUpti_BuffersCallbackRequestFunc request,
                                    CUpti_BuffersCallbackCompleteFunc complete) {
    struct interception interception = begin(TO_START, NULL);
    bool is_locked = interception.is_followed && collector->lock(false);
    CUptiResult result =
        (is_locked ? other_tool_register_buffers : cupti.register_buffers)(request, complete);
    if (is_locked)
        collector->unlock();
    return end(interception, result, (struct note){.what = NOTHING});
}

static CUptiResult register_clock(CUpti_TimestampCallbackFunc clock) {
    struct interception interception = begin(TO_START, NULL);
    return end(interception, cupti.register_clock(clock), (struct note){CLOCK, .clock = clock});
}

// CUPTI's attributes must not change while it records.
static CUptiResult set_attribute(CUpti_ActivityAttribute attribute, size_t *size, void *value) {
    struct interception interception = begin(TO_START, NULL);
    return end(interception, cupti.set_attribute(attribute, size, value), (struct note){.what = NOTHING});
}

static struct note switched(CUpti_ActivityKind kind, bool on) {
    return (struct note){KIND, .id = kind, .on = on};
}

static CUptiResult enable(CUpti_ActivityKind kind) {
    struct interception interception = begin(TO_START, NULL);
    return end(interception, cupti.enable(kind), switched(kind, true));
}

static CUptiResult enable_and_dump(CUpti_ActivityKind kind) {
    struct interception interception = begin(TO_START, NULL);
    return end(interception, cupti.enable_and_dump(kind), switched(kind, true));
}

static CUptiResult enable_context(CUcontext context, CUpti_ActivityKind kind) {
    struct interception interception = begin(TO_START, NULL);
    return end(interception, cupti.enable_context(context, kind), switched(kind, true));
}

static CUptiResult disable(CUpti_ActivityKind kind) {
    struct interception interception = begin(TO_STOP, NULL);
    return end(interception, interception.reaches_cupti ? cupti.disable(kind) : CUPTI_SUCCESS,
               switched(kind, false));
}

static CUptiResult disable_context(CUcontext context, CUpti_ActivityKind kind) {
    struct interception interception = begin(TO_STOP, NULL);
    return end(interception,
               interception.reaches_cupti ? cupti.disable_context(context, kind) : CUPTI_SUCCESS,
               switched(kind, false));
}

static CUptiResult flush(uint32_t flags) {
    struct interception interception = begin(TO_STOP, NULL);
    return end(interception, interception.reaches_cupti ? cupti_api_flush(flags) : CUPTI_SUCCESS,
               (struct note){.what = flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED ? FORCED_FLUSH : NOTHING});
}

// A graph that we have recorded may fail once CUPTI is shut down. So while a recording is open, only what the
// tool itself has set up is undone.
static CUptiResult finalize(void) {
    struct interception interception = begin(TO_STOP, NULL);
    bool is_needed = false;
    if (interception.is_followed && collector->lock(false)) {
        is_needed = collector->is_open();
        if (is_needed)
            other_tool_suspend();
        other_tool_note_finalize();
        collector->unlock();
    }
    end(interception, CUPTI_SUCCESS, (struct note){.what = NOTHING});
    return is_needed ? CUPTI_SUCCESS : cupti.finalize();
}

void hand_over_watch(const struct hand_over_host *host) {
    if (collector || !hook_is_allowed(HOOK_PROFILERS))
        return;
    collector = host;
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
    if (redirect_functions(redirections, sizeof redirections / sizeof *redirections))
        hook_note_on(HOOK_PROFILERS);
    else
        warn_user("this system forbids watching for other profilers; run them within cuflame.paused()");
}

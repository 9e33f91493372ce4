#include "exporters/push/pusher.h"

#include "base/background_thread.h"
#include "base/clock.h"
#include "base/memory_stream.h"
#include "base/random.h"
#include "exporters/profile_json/profile_json.h"
#include "exporters/push/http_client.h"
#include "exporters/push/pyroscope.h"
#include "stackmerge/history/history.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_TIMEOUT_NS (10 * SECOND)
#define MAX_TIMEOUT_NS (80 * SECOND)
#define FIRST_BACK_OFF_NS (250 * MILLISECOND)
#define MAX_BACK_OFF_NS (8 * SECOND)
#define MAX_RETRY_AFTER_NS (60 * SECOND)
#define LAST_FLUSH_NS (3 * SECOND)
// A name lookup cannot be interrupted. After this much longer the thread is left to itself.
#define JOIN_GRACE_NS (500 * MILLISECOND)

enum {
    PENDING_SIZE = 200000,
    PENDING_BUCKETS = 32,
    SMALLEST_SIZE = 16,
    PACK_FROM_BYTES = 16 << 10,
    STACK_BYTES = 1 << 20
};

struct pusher {
    struct push_target target;
    void (*warn)(const char *text);
    pthread_t thread;
    _Atomic int64_t deadline_ns; // monotonic; INT64_MAX until the last flush

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct history pending; // has no profile while there is nothing to send
    uint64_t added;
    int64_t lost; // operations in refused deltas, not yet reported as a loss
    struct pusher_status status;
    bool is_flushing, ended;

    // The thread's own.
    struct http_client *client;
    struct delta_id id;
    int64_t timeout_ns;
    struct pyroscope pyroscope;
    bool warned_of_failure, warned_of_refusal, warned_of_doubt;
};

enum outcome { DELIVERED, TOO_LARGE, REFUSED, IN_DOUBT, OUT_OF_TIME };

static bool finishing(struct pusher *pusher) {
    return atomic_load(&pusher->deadline_ns) != INT64_MAX;
}

static void warn_once(struct pusher *pusher, bool *already, const char *what,
                      const struct http_reply *reply) {
    struct error message;
    error_set(&message, 0, "%s %s: %s", what, pusher->target.shown, reply->text);
    if (!*already)
        pusher->warn(message.text);
    *already = true;
}

// Without memory the body is empty.
static struct bytes render(const struct pusher *pusher, const struct profile *profile) {
    struct memory_stream json;
    int result = memory_stream_begin(&json);
    memory_stream_finish(&json,
                         result < 0 ? result : profile_json_write_delta(json.out, profile, &pusher->id));
    struct bytes body = {json.data, json.size};
    if (!*pusher->target.socket && json.size >= PACK_FROM_BYTES &&
        gzip_pack(json.data, json.size, &body) == 0)
        free(json.data);
    return body;
}

static bool is_urgent(struct pusher *pusher) {
    return pusher->is_flushing || finishing(pusher);
}

// Only the start of a flush cuts it short. Returns false once the last has run out of time.
static bool back_off(struct pusher *pusher, int64_t wait_ns) {
    pthread_mutex_lock(&pusher->lock);
    bool was_urgent = is_urgent(pusher);
    struct timespec until = clock_deadline(was_urgent ? FIRST_BACK_OFF_NS : wait_ns);
    while (was_urgent == is_urgent(pusher) && background_thread_wait(&pusher->changed, &pusher->lock, &until))
        continue;
    pthread_mutex_unlock(&pusher->lock);
    return clock_ns(CLOCK_MONOTONIC) < atomic_load(&pusher->deadline_ns);
}

// Between half of the time and all of it, so that senders which failed together do not come back together.
static int64_t jitter(int64_t ns) {
    return ns - ns / 2 / 1000 * (clock_ns(CLOCK_MONOTONIC) / 1000 % 1000);
}

// OUT_OF_TIME if it is to be sent again. Pyroscope would count a repeat, so it gets none that it may have.
static enum outcome outcome_of(const struct pusher *pusher, const struct http_reply *reply) {
    if (reply->status / 100 == 2)
        return DELIVERED;
    if (reply->status == 413)
        return TOO_LARGE;
    if (reply->status == 400 || reply->status == 422)
        return REFUSED;
    bool may_have_counted = reply->status ? reply->status >= 500 && reply->status != 503 : reply->was_sent;
    return pusher->target.is_pyroscope && may_have_counted ? IN_DOUBT : OUT_OF_TIME;
}

// An HTTP request without a body is given the profile as one. `request` is NULL except for Pyroscope.
static enum outcome send_until_answered(struct pusher *pusher, struct http_request *message,
                                        const struct profile *profile, struct pyroscope_request *request,
                                        struct http_reply *reply) {
    enum outcome outcome = OUT_OF_TIME;
    for (int64_t wait_ns = FIRST_BACK_OFF_NS;; wait_ns = wait_ns < MAX_BACK_OFF_NS ? wait_ns * 2 : wait_ns) {
        *reply = (struct http_reply){.text = "out of memory"};
        message->body = message->body.data ? message->body : render(pusher, profile);
        if (message->body.data && (!request || pyroscope_address(&pusher->pyroscope, request)))
            http_client_post(pusher->client, message, pusher->timeout_ns, &pusher->deadline_ns, reply);
        if (request)
            pyroscope_note_reply(&pusher->pyroscope, reply);
        outcome = outcome_of(pusher, reply);
        pthread_mutex_lock(&pusher->lock);
        // An attempt that the end of the last flush cuts short says less than the one before.
        if (!reply->timed_out || !finishing(pusher))
            (void)snprintf(pusher->status.trouble, sizeof pusher->status.trouble, "%s",
                           outcome == DELIVERED ? "" : reply->text);
        pthread_mutex_unlock(&pusher->lock);
        if (outcome != OUT_OF_TIME)
            break;
        if (!finishing(pusher))
            warn_once(pusher, &pusher->warned_of_failure, "will keep trying to push to", reply);
        // Without a longer timeout, a receiver that is always slow would never get to answer.
        if (reply->timed_out && pusher->timeout_ns < MAX_TIMEOUT_NS)
            pusher->timeout_ns *= 2;
        int64_t asked_ns =
            reply->retry_after_ns < MAX_RETRY_AFTER_NS ? reply->retry_after_ns : MAX_RETRY_AFTER_NS;
        if (!back_off(pusher, asked_ns + jitter(wait_ns)))
            break;
    }
    return outcome;
}

static enum outcome send_delta(struct pusher *pusher, const struct profile *profile,
                               struct http_reply *reply) {
    pusher->id.sequence++;
    struct http_request message = {.type = "application/json"};
    enum outcome outcome = send_until_answered(pusher, &message, profile, NULL, reply);
    free(message.body.data);
    return outcome;
}

static enum outcome deliver_to_pyroscope(struct pusher *pusher, const struct profile *delta) {
    struct pyroscope_requests requests;
    struct http_reply reply = {.text = "out of memory"};
    if (pyroscope_write(&pusher->pyroscope, delta, &requests) < 0)
        warn_once(pusher, &pusher->warned_of_refusal, "a part of a delta is lost on its way to", &reply);
    enum outcome outcome = DELIVERED;
    for (size_t i = 0; i < requests.count && outcome != OUT_OF_TIME; i++) {
        outcome = send_until_answered(pusher, &requests.all[i].message, delta, &requests.all[i], &reply);
        if (outcome == IN_DOUBT)
            warn_once(pusher, &pusher->warned_of_doubt,
                      "a part of a delta may be lost; it would count twice if sent again to", &reply);
        else if (outcome == TOO_LARGE || outcome == REFUSED)
            warn_once(pusher, &pusher->warned_of_refusal, "a part of a delta is lost; it was refused by",
                      &reply);
    }
    pyroscope_requests_free(&requests);
    return outcome == OUT_OF_TIME ? outcome : DELIVERED; // it has no place for a count of losses
}

// A delta that is too large goes again with less detail, and the same totals.
static enum outcome deliver(struct pusher *pusher, struct history *delta) {
    struct http_reply reply;
    enum outcome outcome = send_delta(pusher, delta->profile, &reply);
    struct profile_sizes sizes = profile_sizes(delta->profile);
    for (uint32_t size = (sizes.samples > sizes.stacks ? sizes.samples : sizes.stacks) / 2;
         outcome == TOO_LARGE && size >= SMALLEST_SIZE && history_shrink(delta, size) == 0; size /= 2)
        outcome = send_delta(pusher, delta->profile, &reply);
    if (outcome == TOO_LARGE || outcome == REFUSED)
        warn_once(pusher, &pusher->warned_of_refusal, "a delta is lost; it was refused by", &reply);
    return outcome;
}

// The operations that a receiver would not hear of at all, if it missed the profile.
static int64_t operations_in(const struct profile *profile) {
    return profile_total(profile, METRIC_COUNT) + profile_dropped(profile);
}

static void *push(void *argument) {
    struct pusher *pusher = argument;
    pthread_mutex_lock(&pusher->lock);
    for (enum outcome outcome = DELIVERED; outcome != OUT_OF_TIME;) {
        while (pusher->status.released <= pusher->status.settled && !finishing(pusher))
            pthread_cond_wait(&pusher->changed, &pusher->lock);
        if (!pusher->pending.profile)
            break;
        struct history delta = pusher->pending;
        uint64_t additions = pusher->added;
        int64_t operations = operations_in(delta.profile);
        (void)profile_add_loss(delta.profile, LOSS_REFUSED, pusher->lost);
        pusher->pending.profile = NULL;
        pthread_mutex_unlock(&pusher->lock);
        outcome = pusher->target.is_pyroscope ? deliver_to_pyroscope(pusher, delta.profile)
                                              : deliver(pusher, &delta);
        history_free(&delta);
        pthread_mutex_lock(&pusher->lock);
        if (outcome != OUT_OF_TIME) {
            pusher->status.settled = additions;
            pusher->status.undelivered -= operations;
            pusher->lost = outcome == DELIVERED ? 0 : pusher->lost + operations;
            pthread_cond_broadcast(&pusher->changed);
        }
    }
    pthread_mutex_unlock(&pusher->lock);
    http_client_free(pusher->client);
    pyroscope_free(&pusher->pyroscope);
    pthread_mutex_lock(&pusher->lock);
    pusher->ended = true;
    pthread_cond_broadcast(&pusher->changed);
    pthread_mutex_unlock(&pusher->lock);
    return NULL;
}

struct pusher *pusher_open(const struct push_target *target, void (*warn)(const char *text),
                           struct error *error) {
    struct pusher *pusher = malloc(sizeof *pusher);
    if (pusher) {
        *pusher = (struct pusher){.target = *target,
                                  .warn = warn,
                                  .deadline_ns = INT64_MAX,
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .timeout_ns = FIRST_TIMEOUT_NS};
        background_thread_init_condition(&pusher->changed);
        (void)snprintf(pusher->id.sender, sizeof pusher->id.sender, "%016" PRIx64 "%016" PRIx64,
                       random_bits(), random_bits());
        pyroscope_init(&pusher->pyroscope, pusher->target.application);
        pusher->client = http_client_new(&pusher->target);
    }
    if (!pusher || !pusher->client) {
        error_set(error, 0, "libcurl would not take %s, or memory ran out", target->shown);
    } else if (background_thread_start(&pusher->thread, "cuflame-push", STACK_BYTES, push, pusher, error) ==
               0) {
        return pusher;
    } else {
        http_client_free(pusher->client);
    }
    free(pusher);
    return NULL;
}

int pusher_add(struct pusher *pusher, const struct profile *profile, int64_t shift_ns) {
    pthread_mutex_lock(&pusher->lock);
    int result = pusher->pending.profile ? 0 : history_init(&pusher->pending, PENDING_SIZE, PENDING_BUCKETS);
    if (result == 0) {
        result = history_add(&pusher->pending, profile, shift_ns);
        pusher->added++;
        pusher->status.undelivered += operations_in(profile);
    }
    pthread_mutex_unlock(&pusher->lock);
    return result;
}

void pusher_release(struct pusher *pusher) {
    pthread_mutex_lock(&pusher->lock);
    pusher->status.released = pusher->added;
    pthread_cond_broadcast(&pusher->changed);
    pthread_mutex_unlock(&pusher->lock);
}

struct pusher_status pusher_status(struct pusher *pusher) {
    pthread_mutex_lock(&pusher->lock);
    struct pusher_status status = pusher->status;
    pthread_mutex_unlock(&pusher->lock);
    return status;
}

static void warn_of_undelivered(const struct pusher *pusher, const struct pusher_status *status) {
    if (!status->undelivered)
        return;
    struct error message;
    error_set(&message, 0, "gave up pushing to %s, which may lack the last %" PRId64 " %s: %s",
              pusher->target.shown, status->undelivered,
              status->undelivered == 1 ? "operation" : "operations",
              *status->trouble ? status->trouble : "it did not answer in time");
    pusher->warn(message.text);
}

void pusher_flush(struct pusher *pusher) {
    struct timespec until = clock_deadline(LAST_FLUSH_NS);
    pthread_mutex_lock(&pusher->lock);
    pusher->status.released = pusher->added;
    pusher->is_flushing = true;
    pthread_cond_broadcast(&pusher->changed);
    while (pusher->status.settled < pusher->status.released &&
           background_thread_wait(&pusher->changed, &pusher->lock, &until))
        continue;
    pusher->is_flushing = false;
    struct pusher_status status = pusher->status;
    pthread_mutex_unlock(&pusher->lock);
    warn_of_undelivered(pusher, &status);
}

void pusher_finish(struct pusher *pusher) {
    pthread_mutex_lock(&pusher->lock);
    if (!finishing(pusher))
        atomic_store(&pusher->deadline_ns, clock_ns(CLOCK_MONOTONIC) + LAST_FLUSH_NS);
    pthread_cond_broadcast(&pusher->changed);
    pthread_mutex_unlock(&pusher->lock);
}

bool pusher_await_end(struct pusher *pusher) {
    pusher_finish(pusher);
    struct timespec until =
        clock_deadline(atomic_load(&pusher->deadline_ns) - clock_ns(CLOCK_MONOTONIC) + JOIN_GRACE_NS);
    pthread_mutex_lock(&pusher->lock);
    while (!pusher->ended && background_thread_wait(&pusher->changed, &pusher->lock, &until))
        continue;
    bool ended = pusher->ended;
    struct pusher_status status = pusher->status;
    pthread_mutex_unlock(&pusher->lock);
    warn_of_undelivered(pusher, &status);
    if (ended)
        pthread_join(pusher->thread, NULL);
    else
        pthread_detach(pusher->thread);
    return ended;
}

void pusher_close(struct pusher *pusher) {
    if (!pusher_await_end(pusher))
        return;
    history_free(&pusher->pending);
    free(pusher);
}

#include "rounds.h"

#include "clock.h"
#include "cupti/buffers.h"
#include "cupti/subscription.h"
#include "launch.h"
#include "stacks/native.h"

#include <pthread.h>

// Busy time is counted this far behind the present at least, and at most.
#define MIN_SWEEP_LAG_NS (500 * MILLISECOND)
#define MAX_SWEEP_LAG_NS (600 * SECOND)

static struct recording *_Atomic newest;

// A clock that runs only while CUPTI is ours.
static pthread_mutex_t clock_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_listening;
static int64_t listened_ns, listening_since_ns;

static int64_t listened_so_far(void) {
    pthread_mutex_lock(&clock_lock);
    int64_t ns = listened_ns + (is_listening ? clock_ns(CLOCK_MONOTONIC) - listening_since_ns : 0);
    pthread_mutex_unlock(&clock_lock);
    return ns;
}

void rounds_set_listening(bool listening) {
    int64_t so_far_ns = listened_so_far();
    pthread_mutex_lock(&clock_lock);
    listened_ns = so_far_ns;
    listening_since_ns = clock_ns(CLOCK_MONOTONIC);
    is_listening = listening;
    pthread_mutex_unlock(&clock_lock);
    launch_follow_backward(listening);
}

void rounds_add(struct recording *recording) {
    recording->older = newest;
    recording->counted_ns = listened_so_far();
    recording->first_epoch = launch_epoch_now() + 1;
    recording->end_epoch = UINT64_MAX;
    newest = recording;
    launch_next_epoch();
}

void rounds_seal(struct recording *recording) {
    if (recording->end_epoch != UINT64_MAX)
        return;
    recording->end_epoch = launch_epoch_now() + 1;
    launch_next_epoch();
}

struct recording *rounds_newest(void) {
    return newest;
}

void rounds_remove(struct recording *recording) {
    struct recording *later = newest;
    while (later != recording && later->older != recording)
        later = later->older;
    if (later == recording)
        newest = recording->older;
    else
        later->older = recording->older;
}

// Nobody knows when an operation without a stack was launched, so it counts in every recording.
static void deal_operation(void *argument, const struct operation *operation) {
    struct arrival *arrival = argument;
    arrival->site = (struct launch_site){.labels = NO_LABELS};
    arrival->found = correlation_find(operation->correlation_id, operation->from_graph, &arrival->site);
    uint64_t epoch = launch_epoch_from(arrival->site.epoch);
    for (struct recording *recording = newest; recording; recording = recording->older)
        if (arrival->found != CORRELATION_FOUND ||
            (epoch >= recording->first_epoch && epoch < recording->end_epoch))
            recording_count(recording, operation, arrival);
}

// Takes only what is queued now, so that a flood cannot put off saving.
void rounds_count_records(void) {
    for (size_t left = buffers_full_count(); left > 0; left--) {
        struct buffer *buffer = buffers_next_full();
        struct arrival arrival = {.now_ns = clock_ns(CLOCK_REALTIME),
                                  .monotonic_ns = clock_ns(CLOCK_MONOTONIC)};
        operations_read(buffer->data, buffer->used, deal_operation, &arrival);
        buffers_recycle(buffer);
    }
    int64_t dropped = is_listening ? subscription_take_dropped() : 0;
    int64_t overflow = buffers_take_overflow();
    for (struct recording *recording = newest; recording; recording = recording->older) {
        recording_count_loss(recording, LOSS_CUPTI_DROPPED, dropped);
        recording_count_loss(recording, LOSS_BACKLOG, overflow);
        if (subscription_has_died())
            recording_lose_cupti(recording);
    }
}

static int64_t watermark(int64_t flushed_ns) {
    int64_t unread_ns = buffers_oldest_unread_ns();
    if (unread_ns < flushed_ns - MAX_SWEEP_LAG_NS)
        return flushed_ns - MAX_SWEEP_LAG_NS;
    return (unread_ns < flushed_ns ? unread_ns : flushed_ns) - MIN_SWEEP_LAG_NS;
}

void rounds_run(void) {
    native_watch_unloads();
    int64_t flushed_ns = clock_ns(CLOCK_REALTIME);
    int64_t until_ns = listened_so_far();
    if (is_listening)
        subscription_flush(false);
    rounds_count_records();
    int64_t watermark_ns = watermark(flushed_ns);
    for (struct recording *recording = newest; recording; recording = recording->older)
        recording_update(recording, watermark_ns, until_ns - (flushed_ns - watermark_ns));
}

void rounds_announce(void) {
    for (struct recording *recording = newest; recording; recording = recording->older)
        recording_announce(recording);
}

void rounds_push(struct recording *recording) {
    recording->next_push_ns = 0;
    recording->unpushed = recording->unpushed || recording->announced; // its recorded time, at least
    rounds_run();
}

void rounds_finish(struct recording *recording, bool whole) {
    rounds_remove(recording);
    recording_finish(recording, listened_so_far(), whole);
}

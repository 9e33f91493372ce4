#include "rounds.h"

#include "budget/meter.h"
#include "budget/picks.h"
#include "call_clock.h"
#include "clock.h"
#include "cupti/records.h"
#include "cupti/subscription.h"
#include "graphs/nodes.h"
#include "launch.h"
#include "marked.h"
#include "nvtx/ranges.h"
#include "silence.h"
#include "stacks/native.h"
#include "steady_clock.h"
#include "streams.h"

#include <sys/param.h>

// Busy and idle time are counted this far behind the present as a rule, and at most.
#define SWEEP_LAG_NS (500 * MILLISECOND)
#define MAX_SWEEP_LAG_NS (600 * SECOND)
// After a flush each launching thread needs a new buffer, which CUPTI clears on that thread.
#define FLUSH_PERIOD_IN_A_FLOOD_NS (400 * MILLISECOND)
// What a buffer holds up for longer is counted without waiting for it, since the process may be killed.
#define MAX_BUFFER_WAIT_NS (200 * MILLISECOND)

enum { FLOOD_BYTES = 128 << 10, SLOWEST_COPY_NS_PER_BYTE = 10 };

static struct recording *_Atomic newest;
static struct arrival arrival;
static bool is_checkpointed, was_listening;

void rounds_set_listening(bool listening) {
    if (listening)
        picks_record_next();
    moment_set_listening(listening);
    launch_set_recording(listening);
}

void rounds_pause(void) {
    for (struct recording *recording = newest; recording; recording = recording->older)
        recording_pause(recording, moment_now().recorded_ns);
}

// The recording that allows most decides, and the others gain by it. `joining` may be NULL.
static void agree_on_budget(const struct recording *joining) {
    double budget = joining ? joining->settings.budget : 0;
    bool is_exact = joining && budget == 0;
    for (const struct recording *recording = newest; recording; recording = recording->older) {
        is_exact = is_exact || recording->settings.budget == 0;
        budget = recording->settings.budget > budget ? recording->settings.budget : budget;
    }
    if (joining || newest)
        meter_set_budget(is_exact ? 0 : budget);
}

void rounds_add(struct recording *recording) {
    agree_on_budget(recording);
    picks_record_next(); // so that it is known when its GPU began to work
    recording->older = newest;
    recording->added = moment_now();
    recording->counted_ns = recording->added.recorded_ns;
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
    agree_on_budget(NULL);
}

static bool is_within(const struct recording *recording, uint64_t epoch) {
    return epoch >= recording->first_epoch && epoch < recording->end_epoch;
}

// Work without a launch counts once. While launches are left out, nobody knows what came right before it.
static struct share share_of_stray(void) {
    struct share latest = picks_share_now();
    return (struct share){1, latest.window_weight == 1, (uint16_t)(latest.window - latest.window % 2)};
}

// Nobody knows when an operation without a stack was launched, so it counts in every recording.
static void deal_operation(const struct operation *operation) {
    arrival.found = operation->is_migration
                        ? CORRELATION_UNKNOWN
                        : correlation_find(operation->correlation_id, operation->graph, &arrival.launch);
    if (arrival.found != CORRELATION_FOUND)
        arrival.launch = (struct launch){.share = share_of_stray()};
    meter_count_record(operation, &arrival.launch);
    if (share_is_between_windows(arrival.launch.share))
        return;
    uint64_t epoch = launch_epoch_from(arrival.launch.site.epoch);
    for (struct recording *recording = newest; recording; recording = recording->older)
        if (arrival.found != CORRELATION_FOUND || is_within(recording, epoch))
            recording_count(recording, operation, &arrival);
}

static void deal_loss(enum loss loss, uint32_t correlation_id) {
    struct launch launch;
    bool is_found = correlation_find(correlation_id, true, &launch) == CORRELATION_FOUND;
    for (struct recording *recording = newest; recording; recording = recording->older)
        if (!is_found || (launch.share.weight && is_within(recording, launch_epoch_from(launch.site.epoch))))
            recording_count_loss(recording, loss, 1);
}

static void take_record(struct operation *operation) {
    silence_note_record();
    if (marked_take(operation))
        deal_operation(operation);
}

// Only a copy can be well under way before its call returns.
static int64_t earliest_start(const struct operation *operation) {
    int64_t start_ns = operation->is_migration ? 0 : streams_last_end(operation);
    struct launch launch;
    bool is_queued = operation->kind != FRAME_COPY &&
                     correlation_find(operation->correlation_id, true, &launch) == CORRELATION_FOUND;
    // One that waits on an idle stream would hold up the count of busy time for as long as it waits.
    if (operation->kind == FRAME_COPY && !operation->is_migration)
        return MAX(start_ns, arrival.now_ns - SECOND - (int64_t)operation->bytes * SLOWEST_COPY_NS_PER_BYTE);
    return is_queued && launch.queued_ns > start_ns ? launch.queued_ns : start_ns;
}

static void deal_event(void *unused, const struct event *event) {
    (void)unused;
    if (event->kind == EVENT_NODE || event->kind == EVENT_NODE_COPY) {
        graph_nodes_note(event->address,
                         event->kind == EVENT_NODE ? event->site.stack
                                                   : graph_nodes_find_latest(event->other),
                         event->correlation_id);
        return;
    }
    if (event->kind == EVENT_MARKED || event->kind == EVENT_UNTRACED_REPLAY) {
        marked_note(event);
        return;
    }
    if (event->kind == EVENT_RANGE || (event->kind == EVENT_CALL && !call_role_queues_work(event->role)))
        meter_count_event();
    if (event->kind == EVENT_CALL && event->awaits_record)
        silence_note_launch(event->start_ns, event->end_ns);
    uint64_t epoch = launch_epoch_from(event->site.epoch);
    for (struct recording *recording = newest; recording; recording = recording->older)
        if (is_within(recording, epoch))
            recording_count_event(recording, event);
}

static void meter_round(void) {
    static int64_t last_ns;
    struct moment ended = moment_now();
    struct metered_round metered = meter_end_round(ended.recorded_ns);
    struct time_span round = {last_ns, ended.unix_ns};
    last_ns = ended.unix_ns;
    for (struct recording *recording = newest; recording; recording = recording->older) {
        if (metered.weight > 1)
            recording_note_coverage(recording, round, metered.weight);
        if (metered.begins_gap)
            gpus_begin_gap(recording->gpus, round.start_ns, (uint16_t)(ended.window + 1));
    }
}

static void count_unrecorded(int64_t launches) {
    for (struct recording *recording = newest; recording && !subscription_has_died();
         recording = recording->older)
        recording_count_unrecorded(recording, launches);
}

// Takes only what is queued now, so that a flood cannot put off saving. Events come first: a record may need
// its graph's node, or its allocation. `flushed_ns` is 0 unless there has just been a flush.
static void count_records(int64_t flushed_ns, bool is_last) {
    static const struct record_visitor visitor = {take_record, earliest_start};
    static const struct marked_listener listener = {deal_operation, deal_loss};
    struct moment since = moment_listening_since();
    for (struct recording *recording = newest; recording && since.unix_ns; recording = recording->older)
        recording_resume(recording, since);
    size_t left = buffers_full_count();
    events_read(deal_event, NULL);
    arrival = (struct arrival){.now_ns = steady_clock_ns(), .monotonic_ns = clock_ns(CLOCK_MONOTONIC)};
    for (; left > 0; left--) {
        struct buffer *buffer = buffers_next_full();
        records_read(buffer, &visitor);
        buffers_recycle(buffer);
    }
    // A body's record waits for the markers around it.
    bool is_urgent = marked_oldest_ns() != INT64_MAX;
    if (flushed_ns && subscription_is_usable())
        records_read_early(is_urgent ? INT64_MAX : flushed_ns - MAX_BUFFER_WAIT_NS, flushed_ns, &visitor);
    if (flushed_ns || is_last)
        marked_end_flush(is_last, &listener);
    int64_t dropped = subscription_take_dropped();
    int64_t overflow = buffers_take_overflow();
    int64_t events = events_take_dropped() + ranges_take_dropped();
    meter_round();
    count_unrecorded(silence_take_unrecorded());
    for (struct recording *recording = newest; recording; recording = recording->older) {
        recording_count_loss(recording, LOSS_CUPTI_DROPPED, dropped);
        recording_count_loss(recording, LOSS_BACKLOG, overflow);
        recording_count_loss(recording, LOSS_EVENTS, events);
        if (subscription_has_died())
            recording_lose_cupti(recording, subscription_cause_of_death());
    }
}

void rounds_count_last_records(void) {
    count_records(0, true);
    count_unrecorded(silence_settle());
}

static int64_t watermark(int64_t flushed_ns, int64_t oldest_call_ns, int64_t lag_ns) {
    int64_t unread_ns = buffers_oldest_unread_ns();
    unread_ns = oldest_call_ns < unread_ns ? oldest_call_ns : unread_ns;
    int64_t marked_ns = marked_oldest_ns();
    unread_ns = marked_ns < unread_ns ? marked_ns : unread_ns;
    if (unread_ns < flushed_ns - MAX_SWEEP_LAG_NS)
        return flushed_ns - MAX_SWEEP_LAG_NS;
    return (unread_ns < flushed_ns ? unread_ns : flushed_ns) - lag_ns;
}

static void run(bool must_flush, int64_t lag_ns) {
    static struct moment flushed;
    static struct calls_under_way calls;
    if (is_checkpointed)
        return;
    native_watch_unloads();
    call_clock_calibrate();
    struct moment began = moment_now();
    int64_t flush_end_ns = 0;
    if (must_flush || buffers_full_bytes() < FLOOD_BYTES ||
        flushed.unix_ns < moment_listening_since().unix_ns ||
        began.recorded_ns - flushed.recorded_ns >= FLUSH_PERIOD_IN_A_FLOOD_NS) {
        flushed = began;
        thread_find_calls(moment_is_listening() ? moment_listening_since().unix_ns : INT64_MAX, began.unix_ns,
                          &calls);
        subscription_flush(false);
        flush_end_ns = steady_clock_ns();
    }
    count_records(flush_end_ns, false);
    while (calls.long_count)
        deal_event(NULL, &calls.long_calls[--calls.long_count]);
    int64_t watermark_ns = watermark(flushed.unix_ns, calls.oldest_ns, lag_ns);
    for (struct recording *recording = newest; recording; recording = recording->older)
        recording_update(recording, watermark_ns, flushed.recorded_ns - (flushed.unix_ns - watermark_ns));
}

void rounds_run(void) {
    run(true, SWEEP_LAG_NS);
}

void rounds_run_when_due(void) {
    run(false, SWEEP_LAG_NS);
}

void rounds_run_for_marked_launches(void) {
    for (int flush = 0; flush < MARKED_FLUSHES && marked_oldest_ns() != INT64_MAX; flush++)
        rounds_run();
}

void rounds_checkpoint(void) {
    if (is_checkpointed)
        return;
    was_listening = moment_is_listening();
    subscription_flush(true);
    count_records(0, true);
    moment_set_listening(false);
    for (struct recording *recording = newest; recording; recording = recording->older)
        recording_checkpoint(recording, moment_now().recorded_ns, true);
    is_checkpointed = true;
}

void rounds_reopen(void) {
    if (!is_checkpointed)
        return;
    is_checkpointed = false;
    moment_set_listening(was_listening);
    for (struct recording *recording = newest; recording; recording = recording->older)
        recording_reopen(recording);
}

void rounds_forget(void) {
    newest = NULL;
    rounds_set_listening(false);
}

void rounds_announce(void) {
    for (struct recording *recording = newest; recording; recording = recording->older)
        recording_announce(recording);
}

void rounds_push(struct recording *recording) {
    recording->next_push_ns = 0;
    recording->unpushed = recording->unpushed || recording->announced; // its recorded time, at least
    run(true, 0); // whoever asks will judge the work by its busy time
}

void rounds_finish(struct recording *recording, bool whole) {
    rounds_remove(recording);
    recording_finish(recording, moment_now().recorded_ns, whole);
}

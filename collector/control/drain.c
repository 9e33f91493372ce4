#include "collector/control/drain.h"

#include "base/clock.h"
#include "collector/control/budget_meter.h"
#include "collector/host/steady_clock.h"
#include "collector/join/graph_nodes.h"
#include "collector/launch/budget/sampler.h"
#include "collector/launch/call_clock.h"
#include "collector/launch/launch.h"
#include "collector/launch/ranges/ranges.h"
#include "collector/sources/cupti/graphs/marker_tracking.h"
#include "collector/sources/cupti/record_watchdog.h"
#include "collector/sources/cupti/records.h"
#include "collector/sources/cupti/streams.h"
#include "collector/sources/cupti/subscription.h"
#include "collector/stacks/native/native.h"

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

void drain_set_listening(bool listening) {
    if (listening)
        sampler_record_next();
    recording_clock_set_running(listening);
    launch_set_recording(listening);
}

void drain_pause(void) {
    for (struct recording *recording = newest; recording; recording = recording->older)
        recording_pause(recording, recording_clock_now().recorded_ns);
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
        budget_meter_set_budget(is_exact ? 0 : budget);
}

void drain_add(struct recording *recording) {
    agree_on_budget(recording);
    sampler_record_next(); // so that it is known when its GPU began to work
    recording->older = newest;
    recording->added = recording_clock_now();
    recording->counted_ns = recording->added.recorded_ns;
    recording->first_epoch = launch_epoch_now() + 1;
    recording->end_epoch = UINT64_MAX;
    newest = recording;
    launch_next_epoch();
}

void drain_seal(struct recording *recording) {
    if (recording->end_epoch != UINT64_MAX)
        return;
    recording->end_epoch = launch_epoch_now() + 1;
    launch_next_epoch();
}

struct recording *drain_newest(void) {
    return newest;
}

void drain_remove(struct recording *recording) {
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
static struct sample_weight weight_without_launch(void) {
    struct sample_weight latest = sampler_weight_now();
    return (struct sample_weight){1, latest.window_weight == 1,
                                  (uint16_t)(latest.window - latest.window % 2)};
}

// Nobody knows when an operation without a stack was launched, so it counts in every recording.
static void deal_operation(const struct operation *operation) {
    arrival.found = operation->is_migration
                        ? CORRELATION_UNKNOWN
                        : correlation_find(operation->correlation_id, operation->graph, &arrival.launch);
    if (arrival.found != CORRELATION_FOUND)
        arrival.launch = (struct launch){.sampling = weight_without_launch()};
    budget_meter_count_record(operation, &arrival.launch);
    if (sample_weight_is_between_windows(arrival.launch.sampling))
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
        if (!is_found ||
            (launch.sampling.weight && is_within(recording, launch_epoch_from(launch.site.epoch))))
            recording_count_loss(recording, loss, 1);
}

static void take_record(struct operation *operation) {
    record_watchdog_note_record();
    if (marker_tracking_take(operation))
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
        marker_tracking_note(event);
        return;
    }
    if (event->kind == EVENT_RANGE || (event->kind == EVENT_CALL && !call_role_queues_work(event->role)))
        budget_meter_count_event();
    if (event->kind == EVENT_CALL && event->awaits_record)
        record_watchdog_note_launch(event->start_ns, event->end_ns);
    uint64_t epoch = launch_epoch_from(event->site.epoch);
    for (struct recording *recording = newest; recording; recording = recording->older)
        if (is_within(recording, epoch))
            recording_count_event(recording, event);
}

static void budget_meter_round(void) {
    static int64_t last_ns;
    struct clock_reading ended = recording_clock_now();
    struct metered_round metered = budget_meter_end_round(ended.recorded_ns);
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
    static const struct marker_tracking_listener listener = {deal_operation, deal_loss};
    struct clock_reading since = recording_clock_last_start();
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
    bool is_urgent = marker_tracking_oldest_ns() != INT64_MAX;
    if (flushed_ns && subscription_is_usable())
        records_read_early(is_urgent ? INT64_MAX : flushed_ns - MAX_BUFFER_WAIT_NS, flushed_ns, &visitor);
    if (flushed_ns || is_last)
        marker_tracking_end_flush(is_last, &listener);
    int64_t dropped = subscription_take_dropped();
    int64_t overflow = buffers_take_overflow();
    int64_t events = events_take_dropped() + ranges_take_dropped();
    budget_meter_round();
    count_unrecorded(record_watchdog_take_unrecorded());
    for (struct recording *recording = newest; recording; recording = recording->older) {
        recording_count_loss(recording, LOSS_CUPTI_DROPPED, dropped);
        recording_count_loss(recording, LOSS_BACKLOG, overflow);
        recording_count_loss(recording, LOSS_EVENTS, events);
        if (subscription_has_died())
            recording_lose_cupti(recording, subscription_cause_of_death());
    }
}

void drain_count_last_records(void) {
    count_records(0, true);
    count_unrecorded(record_watchdog_settle());
}

static int64_t watermark(int64_t flushed_ns, int64_t oldest_call_ns, int64_t lag_ns) {
    int64_t unread_ns = buffers_oldest_unread_ns();
    unread_ns = oldest_call_ns < unread_ns ? oldest_call_ns : unread_ns;
    int64_t marked_ns = marker_tracking_oldest_ns();
    unread_ns = marked_ns < unread_ns ? marked_ns : unread_ns;
    if (unread_ns < flushed_ns - MAX_SWEEP_LAG_NS)
        return flushed_ns - MAX_SWEEP_LAG_NS;
    return (unread_ns < flushed_ns ? unread_ns : flushed_ns) - lag_ns;
}

static void run(bool must_flush, int64_t lag_ns) {
    static struct clock_reading flushed;
    static struct calls_under_way calls;
    if (is_checkpointed)
        return;
    native_watch_unloads();
    call_clock_calibrate();
    struct clock_reading began = recording_clock_now();
    int64_t flush_end_ns = 0;
    if (must_flush || buffers_full_bytes() < FLOOD_BYTES ||
        flushed.unix_ns < recording_clock_last_start().unix_ns ||
        began.recorded_ns - flushed.recorded_ns >= FLUSH_PERIOD_IN_A_FLOOD_NS) {
        flushed = began;
        thread_find_calls(recording_clock_is_running() ? recording_clock_last_start().unix_ns : INT64_MAX,
                          began.unix_ns, &calls);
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

void drain_run(void) {
    run(true, SWEEP_LAG_NS);
}

void drain_run_when_due(void) {
    run(false, SWEEP_LAG_NS);
}

void drain_run_for_marked_launches(void) {
    for (int flush = 0; flush < MARKED_FLUSHES && marker_tracking_oldest_ns() != INT64_MAX; flush++)
        drain_run();
}

void drain_checkpoint(void) {
    if (is_checkpointed)
        return;
    was_listening = recording_clock_is_running();
    subscription_flush(true);
    count_records(0, true);
    recording_clock_set_running(false);
    for (struct recording *recording = newest; recording; recording = recording->older)
        recording_checkpoint(recording, recording_clock_now().recorded_ns, true);
    is_checkpointed = true;
}

void drain_reopen(void) {
    if (!is_checkpointed)
        return;
    is_checkpointed = false;
    recording_clock_set_running(was_listening);
    for (struct recording *recording = newest; recording; recording = recording->older)
        recording_reopen(recording);
}

void drain_forget(void) {
    newest = NULL;
    drain_set_listening(false);
}

void drain_create_files(void) {
    for (struct recording *recording = newest; recording; recording = recording->older)
        recording_create_files(recording);
}

void drain_push(struct recording *recording) {
    recording->next_push_ns = 0;
    recording->unpushed = recording->unpushed || recording->has_activity; // its recorded time, at least
    run(true, 0); // whoever asks will judge the work by its busy time
}

void drain_finish(struct recording *recording, bool whole) {
    drain_remove(recording);
    recording_finish(recording, recording_clock_now().recorded_ns, whole);
}

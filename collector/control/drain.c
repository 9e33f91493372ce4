#include "collector/control/drain.h"

#include "base/clock.h"
#include "collector/control/budget_meter.h"
#include "collector/control/plugins.h"
#include "collector/host/steady_clock.h"
#include "collector/join/graph_nodes.h"
#include "collector/join/products.h"
#include "collector/launch/budget/sampler.h"
#include "collector/launch/call_clock.h"
#include "collector/launch/launch.h"
#include "collector/launch/memory_events.h"
#include "collector/sources/counters/counter_source.h"
#include "collector/sources/cupti/cupti_source.h"
#include "collector/sources/host/host_source.h"
#include "collector/sources/nvml/nvml_source.h"
#include "collector/stacks/native/native.h"
#include "collector/stacks/symbols/symbolizer.h"

#include <sys/param.h>

// Busy and idle time are counted this far behind the present as a rule, and at most.
#define SWEEP_LAG_NS (500 * MILLISECOND)
#define MAX_SWEEP_LAG_NS (600 * SECOND)
#define FLUSH_PERIOD_IN_A_FLOOD_NS (400 * MILLISECOND)

struct round {
    struct source_sink sink; // first, so that it leads to the rest
    int64_t now_ns, monotonic_ns;
};

static struct recording *_Atomic newest;
static bool is_checkpointed;

void drain_count_time(bool counts) {
    if (counts)
        sampler_record_next();
    recording_clock_set_running(counts);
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
    memory_events_want(true);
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
    memory_events_want(newest != NULL);
}

static bool is_within(const struct recording *recording, uint64_t epoch) {
    return epoch >= recording->first_epoch && epoch < recording->end_epoch;
}

// Work without a launch counts once. While launches are left out, nobody knows what came right before it. An
// odd window number lies between windows, so it joins the window before.
static struct sample_weight weight_without_launch(void) {
    struct sample_weight latest = sampler_weight_now();
    return (struct sample_weight){1, latest.window_weight == 1,
                                  (uint16_t)(latest.window - latest.window % 2)};
}

// Nobody knows when an operation without a stack was launched, so it counts in every recording.
static void route_operation(const struct source_sink *sink, const struct operation *operation) {
    const struct round *round = (const struct round *)sink;
    struct arrival arrival = {.now_ns = round->now_ns, .monotonic_ns = round->monotonic_ns};
    arrival.found = operation->is_migration
                        ? CORRELATION_UNKNOWN
                        : correlation_find(operation->correlation_id, operation->graph, &arrival.launch);
    if (arrival.found != CORRELATION_FOUND)
        arrival.launch = (struct launch){.sampling = weight_without_launch()};
    if (operation->node)
        arrival.origin = graph_nodes_find(operation->node, operation->correlation_id);
    else if (operation->kind == FRAME_KERNEL)
        arrival.origin.product = products_take(operation->correlation_id);
    budget_meter_count_record(operation, &arrival.launch);
    if (sample_weight_is_between_windows(arrival.launch.sampling))
        return;
    uint64_t epoch = launch_epoch_from(arrival.launch.site.epoch);
    for (struct recording *recording = newest; recording; recording = recording->older)
        if (arrival.found != CORRELATION_FOUND || is_within(recording, epoch))
            recording_count(recording, operation, &arrival);
}

static void route_loss(enum loss loss, int64_t count, uint32_t correlation_id) {
    struct launch launch;
    bool is_found = correlation_id && correlation_find(correlation_id, true, &launch) == CORRELATION_FOUND;
    for (struct recording *recording = newest; recording; recording = recording->older)
        if (!is_found ||
            (launch.sampling.weight && is_within(recording, launch_epoch_from(launch.site.epoch))))
            recording_count_loss(recording, loss, count);
}

static void route_unfinished(const struct operation *operation, int64_t free_ns) {
    struct launch launch;
    if (correlation_find(operation->correlation_id, true, &launch) != CORRELATION_FOUND)
        return;
    for (struct recording *recording = newest; recording; recording = recording->older) {
        uint32_t labels = gpus_labels(recording->gpus, NO_LABELS, operation->device);
        const char *gpu = labels == NO_ID ? NULL : profile_label_value(recording->pending, labels, "gpu");
        progress_note_unfinished(&recording->progress, operation, &launch, gpu, free_ns);
    }
}

static void route_reading(const struct trace_reading *reading) {
    for (struct recording *recording = newest; recording; recording = recording->older)
        tracer_add_reading(recording->tracer, reading);
}

static struct round begin_round(void) {
    return (struct round){{route_operation, route_reading, route_loss, route_unfinished},
                          steady_clock_ns(),
                          clock_ns(CLOCK_MONOTONIC)};
}

static void route_event(void *unused, const struct event *event) {
    (void)unused;
    if (event->kind == EVENT_PRODUCT) {
        products_note(event->correlation_id, &event->product);
        return;
    }
    if (event->kind == EVENT_NODE || event->kind == EVENT_NODE_COPY) {
        graph_nodes_note(event->address,
                         event->kind == EVENT_NODE
                             ? (struct node_origin){event->site.stack, products_take(event->correlation_id)}
                             : graph_nodes_find_latest(event->other),
                         event->correlation_id);
        return;
    }
    for (const struct source *const *source = sources; *source; source++)
        if ((*source)->take_event && (*source)->take_event(event))
            return;
    budget_meter_count_event(event);
    uint64_t epoch = launch_epoch_from(event->site.epoch);
    for (struct recording *recording = newest; recording; recording = recording->older)
        if (is_within(recording, epoch))
            recording_count_event(recording, event);
}

static void meter_round(void) {
    static int64_t last_ns;
    struct clock_reading ended = recording_clock_now();
    struct metered_round metered = budget_meter_end_round(ended.recorded_ns);
    struct time_span round = {last_ns, ended.unix_ns};
    last_ns = ended.unix_ns;
    for (struct recording *recording = newest; recording; recording = recording->older) {
        if (metered.weight > 1)
            recording_note_coverage(recording, round, metered.weight);
        recording_note_overhead(recording, round.start_ns, metered.paid);
        gpus_set_gap_costs(recording->gpus, metered.gap_costs);
        if (metered.begins_gap)
            gpus_begin_gap(recording->gpus, round.start_ns, (uint16_t)(ended.window + 1));
    }
}

static void switch_source(const struct source *source, bool is_wanted) {
    if (is_wanted)
        source->start(&(struct error){""}); // without it a profile only lacks detail
    else
        source->stop();
}

// NVML is read while a trace wants it, and the host is sampled once the GPU is used. `leaving` may be NULL.
static void switch_sources(const struct recording *leaving) {
    bool wants_readings = false;
    bool wants_counters = false;
    bool uses_gpu = false;
    for (const struct recording *recording = newest; recording; recording = recording->older) {
        wants_readings = wants_readings || (recording != leaving && tracer_wants_readings(recording->tracer));
        wants_counters = wants_counters || (recording != leaving && recording->settings.reads_counters);
        uses_gpu = uses_gpu || (recording != leaving && recording->has_files);
    }
    switch_source(&nvml_source, wants_readings);
    void *cupti = wants_counters ? cupti_source_library() : NULL;
    if (cupti)
        counter_source_use(cupti);
    switch_source(&counter_source, cupti != NULL);
    switch_source(&host_source, uses_gpu && recording_clock_is_running());
}

// Returns whether every source has given up its finished records.
static bool flush_sources(enum flush what) {
    bool is_whole = true;
    for (const struct source *const *source = sources; *source; source++)
        is_whole = (!(*source)->flush || (*source)->flush(what)) && is_whole;
    return is_whole;
}

// Events come first: a record may need its graph's node, or its allocation.
static void count_records(void) {
    struct clock_reading since = recording_clock_last_start();
    for (struct recording *recording = newest; recording && since.unix_ns; recording = recording->older)
        recording_resume(recording, since);
    for (struct recording *recording = newest; recording; recording = recording->older)
        progress_begin_round(&recording->progress);
    events_read(route_event, NULL);
    struct round round = begin_round();
    for (const struct source *const *source = sources; *source; source++) {
        if ((*source)->drain)
            (*source)->drain(&round.sink);
        const char *cause = (*source)->failure ? (*source)->failure() : NULL;
        for (struct recording *recording = newest; recording && cause; recording = recording->older)
            recording_end_early(recording, cause);
    }
    route_loss(LOSS_EVENTS, events_take_dropped(), 0);
    meter_round();
}

void drain_last_records(void) {
    flush_sources(FLUSH_ALL);
    count_records();
}

static int64_t watermark(int64_t flushed_ns, int64_t oldest_call_ns, int64_t lag_ns) {
    int64_t unread_ns = MIN(oldest_call_ns, flushed_ns);
    for (const struct source *const *source = sources; *source; source++) {
        int64_t held_ns = (*source)->watermark ? (*source)->watermark() : INT64_MAX;
        unread_ns = MIN(unread_ns, held_ns);
    }
    // Whatever came before a long kernel has long been reported.
    lag_ns = unread_ns < flushed_ns - 4 * SWEEP_LAG_NS ? MIN(lag_ns, SWEEP_LAG_NS / 25) : lag_ns;
    return unread_ns < flushed_ns - MAX_SWEEP_LAG_NS ? flushed_ns - MAX_SWEEP_LAG_NS : unread_ns - lag_ns;
}

static void run(bool must_flush, int64_t lag_ns) {
    static struct clock_reading flushed;
    static int64_t oldest_call_ns; // that was under way at that flush
    if (is_checkpointed)
        return;
    native_watch_unloads();
    call_clock_calibrate();
    struct clock_reading began = recording_clock_now();
    int64_t since_ns = recording_clock_last_start().unix_ns;
    struct calls_under_way calls;
    thread_find_calls(since_ns ? since_ns : INT64_MAX, began.unix_ns, &calls);
    bool is_due = must_flush || flushed.unix_ns < since_ns ||
                  began.recorded_ns - flushed.recorded_ns >= FLUSH_PERIOD_IN_A_FLOOD_NS;
    bool has_flushed = flush_sources(is_due ? FLUSH_FINISHED : FLUSH_UNLESS_FLOODED);
    if (has_flushed) {
        flushed = began;
        oldest_call_ns = calls.oldest_ns;
    }
    count_records();
    while (has_flushed && calls.long_count)
        route_event(NULL, &calls.long_calls[--calls.long_count]);
    switch_sources(NULL);
    symbolizer_drop_idle_indexes();
    int64_t watermark_ns = watermark(flushed.unix_ns, oldest_call_ns, lag_ns);
    for (struct recording *recording = newest; recording; recording = recording->older)
        recording_update(recording, watermark_ns, flushed.recorded_ns - (flushed.unix_ns - watermark_ns));
}

void drain_run(void) {
    run(true, SWEEP_LAG_NS);
}

void drain_run_when_due(void) {
    run(false, SWEEP_LAG_NS);
}

bool drain_is_saving(void) {
    const struct recording *recording = newest;
    while (recording && !recording_is_saving(recording))
        recording = recording->older;
    return recording != NULL;
}

void drain_note_success(void) {
    for (struct recording *recording = newest; recording; recording = recording->older)
        recording_note_success(recording);
}

void drain_checkpoint(bool has_succeeded) {
    if (is_checkpointed)
        return;
    drain_last_records();
    if (has_succeeded)
        drain_note_success();
    recording_clock_set_running(false);
    for (struct recording *recording = newest; recording; recording = recording->older)
        recording_checkpoint(recording, recording_clock_now().recorded_ns, true);
    is_checkpointed = true;
}

void drain_reopen(bool counts_time) {
    if (!is_checkpointed)
        return;
    is_checkpointed = false;
    recording_clock_set_running(counts_time);
    for (struct recording *recording = newest; recording; recording = recording->older)
        recording_reopen(recording);
}

void drain_forget(void) {
    memory_events_want(false);
    newest = NULL;
}

void drain_create_files(void) {
    for (struct recording *recording = newest; recording; recording = recording->older)
        recording_create_files(recording);
    switch_sources(NULL);
}

void drain_push(struct recording *recording) {
    recording->next_push_ns = 0;
    recording->unpushed =
        recording->unpushed || recording->has_activity; // the recorded time has grown, if nothing else
    run(true, 0);                                       // whoever asks will judge the work by its busy time
}

void drain_finish(struct recording *recording, bool whole) {
    switch_sources(recording);
    struct round round = begin_round();
    nvml_source.drain(&round.sink);
    counter_source.drain(&round.sink);
    drain_remove(recording);
    recording_finish(recording, recording_clock_now().recorded_ns, whole);
}

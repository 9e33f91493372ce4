#include "collector/control/recording.h"

#include "base/clock.h"
#include "collector/host/discovery/discovery.h"
#include "collector/host/discovery/hooks.h"
#include "collector/host/steady_clock.h"
#include "collector/host/warn.h"
#include "collector/launch/budget/sampler.h"
#include "exporters/push/http_client.h"
#include "stackmerge/history/history.h"
#include "stackmerge/rules/call_role.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

// Saves come quickly at first, for processes that live briefly and end without exit handlers.
#define FIRST_SAVE_PERIOD_NS (100 * MILLISECOND)
#define SAVE_PERIOD_NS SECOND
// With the wait for a record, this is within the two seconds that a killed process may lose.
#define MAX_SAVE_PERIOD_NS (1300 * MILLISECOND)
// A program may catch an out-of-memory error again and again. After a few, it gets one save in this time.
#define URGENT_PERIOD_NS (10 * SECOND)

enum { URGENT_SAVES = 3 };

// A slow save puts off the next, so that saving takes a twentieth of the time, or at most a quarter.
enum { SAVE_PERIOD_FACTOR = 20, MIN_SAVE_PERIOD_FACTOR = 4 };

static void warn_of_push(const char *text) {
    warn_user("%s", text);
}

static struct pusher *open_pusher(const struct push_target *target, struct error *error) {
    struct library libcurl;
    if (discovery_open_libcurl(&libcurl, error) < 0 || http_client_init(libcurl.handle, error) < 0)
        return NULL;
    return pusher_open(target, warn_of_push, error);
}

struct recording *recording_new(const struct settings *settings, struct error *error) {
    struct recording *recording = calloc(1, sizeof *recording);
    if (!recording) {
        error_from_code(error, -ENOMEM);
        return NULL;
    }
    settings_copy(&recording->settings, settings);
    recording->pusher = settings->pushes ? open_pusher(&settings->push, error) : NULL;
    if (settings->pushes && !recording->pusher) {
        if (!settings->keeps) {
            free(recording);
            return NULL;
        }
        warn_user("not pushing: %s", error->text);
    }
    recording->owner = getpid();
    recording->start_ns = steady_clock_ns();
    progress_init(&recording->progress, recording->start_ns);
    recording->save_period_ns = FIRST_SAVE_PERIOD_NS;
    recording->next_push_ns = clock_ns(CLOCK_MONOTONIC) + settings->push.period_ns;
    recording->pending = profile_new(&recording_limits);
    if (settings->keeps)
        recording->whole = recording->pusher ? profile_new(&recording_limits) : recording->pending;
    if (recording->pending && (recording->whole || !settings->keeps))
        recording->gpus = gpus_new(recording->pending, &recording->settings, recording->start_ns);
    if (recording->gpus) {
        recording->tracer = tracer_new(&recording->settings, recording->pending, recording->start_ns);
        recording->join = join_new(recording->pending, recording->gpus, recording->tracer,
                                   recording->start_ns, settings->reads_counters);
    }
    if (!recording->join)
        error_from_code(error, -ENOMEM);
    else if (settings->saves)
        recording->saver = saver_new(&recording->settings, error);
    if (recording->join && (recording->saver || !settings->saves))
        return recording;
    recording_free(recording);
    return NULL;
}

void recording_abandon(struct recording *recording) {
    if (recording->pusher)
        (void)pusher_await_end(recording->pusher);
    tracer_remove_unsaved(recording->tracer);
}

void recording_free(struct recording *recording) {
    beacon_free(recording->beacon);
    progress_free(&recording->progress);
    if (recording->pusher)
        pusher_close(recording->pusher);
    saver_free(recording->saver);
    join_free(recording->join);
    source_checksums_free(&recording->checksums);
    tracer_free(recording->tracer);
    gpus_free(recording->gpus);
    if (recording->whole != recording->pending)
        profile_free(recording->whole);
    profile_free(recording->pending);
    free(recording);
}

struct profile *recording_take(struct recording *recording) {
    struct profile *whole = recording->whole;
    if (recording->pending == whole)
        recording->pending = NULL;
    recording->whole = NULL;
    return whole;
}

static void warn_once(const struct recording *recording, bool *already, const char *text) {
    if (*already)
        return;
    *already = true;
    warn_user("%s", text);
    if (recording->settings.saves)
        warn_launcher(recording->settings.folder, recording->settings.run, text);
}

static void note_change(struct recording *recording) {
    recording->unsaved = recording->unpushed = true;
}

// Better to lose detail in time than to have stacks go to [other].
static void make_room(struct profile *profile) {
    if (profile_sizes(profile).samples > recording_limits.samples / 2 ||
        profile_sizes(profile).buckets > recording_limits.buckets / 2)
        history_trim(profile);
    if (profile_sizes(profile).samples > recording_limits.samples / 2)
        (void)profile_coarsen(profile, 2, COARSEN_EVENLY);
}

// Returns whether all of it arrived. Where some did not, and only there, that counts as a loss.
static bool pass_pending_on(struct recording *recording) {
    struct profile *pending = recording->pending;
    struct profile *whole = recording->whole;
    int64_t operations = profile_total(pending, METRIC_COUNT);
    recording->operations += operations;
    recording->gpu_ns += profile_total(pending, METRIC_GPU_TIME);
    int64_t kept_before = whole ? profile_total(whole, METRIC_COUNT) : 0;
    bool kept = !whole || profile_merge(whole, pending) == 0;
    if (!kept)
        (void)profile_add_loss(whole, LOSS_NO_MEMORY,
                               kept_before + operations - profile_total(whole, METRIC_COUNT));
    (void)profile_add_loss(pending, LOSS_NO_MEMORY, recording->lost_to_pusher);
    bool pushed = pusher_add(recording->pusher, pending, steady_clock_step_ns()) == 0;
    recording->lost_to_pusher = pushed ? 0 : recording->lost_to_pusher + operations;
    profile_reset(pending);
    return kept && pushed;
}

enum closing { SAVES = 1, PUSHES = 2, ENDS = 4, IS_COMPLETE = 8 };

// Brings the process's own row up to date, and passes what is pending on.
static void close_pending(struct recording *recording, int64_t until_ns, unsigned closing) {
    struct profile *pending = recording->pending;
    until_ns = until_ns > recording->counted_ns ? until_ns : recording->counted_ns;
    struct hook_list hooks = hooks_on();
    struct process process = settings_process(&recording->settings);
    process.start_ns = recording->start_ns;
    process.end_ns = steady_clock_ns();
    process.recorded_ns = until_ns - recording->counted_ns;
    process.hooks = hooks.text;
    process.complete = closing & IS_COMPLETE;
    if (closing & ENDS)
        process.ending = recording->is_detached     ? ENDING_DETACHED
                         : recording->has_succeeded ? ENDING_DONE
                                                    : ENDING_FAILED;
    beacon_attach(recording->beacon, &process, closing & SAVES, closing & PUSHES);
    struct heartbeat *latest = process.heartbeat;
    source_checksums_update(&recording->checksums, pending, latest);
    process.sources = recording->checksums.text;
    if (closing & ENDS) {
        beacon_stop(recording->beacon);
        // Only a failure after a time without progress has something to explain.
        if (!latest || recording->has_succeeded || latest->quiet_ns < SECOND ||
            recording->progress.seen.last_ns > process.heartbeat_ns - latest->quiet_ns)
            process.heartbeat = NULL;
        process.heartbeat_ns = process.end_ns = steady_clock_ns();
    }
    bool has_row = profile_add_process(pending, process) == 0;
    heartbeat_release(latest);
    if (has_row)
        recording->counted_ns = until_ns;
    bool passed = !recording->pusher || pass_pending_on(recording);
    if (!has_row || !passed)
        warn_once(recording, &recording->warned_of_memory, "a part of the profile is lost: out of memory");
}

static void check_save(struct recording *recording) {
    struct error error;
    int result = saver_take_result(recording->saver, &error);
    if (result < 0) {
        error_set(&error, result, "the profile is not saved: %s", error.text);
        warn_once(recording, &recording->warned_of_save, error.text);
        recording->unsaved = true;
    }
}

static void begin_save(struct recording *recording, bool is_urgent) {
    int64_t began_ns = clock_ns(CLOCK_MONOTONIC);
    recording->unsaved = !saver_begin(recording->saver, recording->whole, is_urgent);
    tracer_save(recording->tracer, recording->whole);

    int64_t took_ns = clock_ns(CLOCK_MONOTONIC) - began_ns;
    int64_t period_ns = MAX(recording->save_period_ns, MIN(took_ns * SAVE_PERIOD_FACTOR, MAX_SAVE_PERIOD_NS));
    recording->next_save_ns = began_ns + MAX(period_ns, took_ns * MIN_SAVE_PERIOD_FACTOR);
    recording->save_period_ns =
        recording->save_period_ns < SAVE_PERIOD_NS / 2 ? recording->save_period_ns * 2 : SAVE_PERIOD_NS;
}

static void save_now(struct recording *recording) {
    begin_save(recording, true);
    saver_wait(recording->saver);
    check_save(recording);
}

void recording_create_files(struct recording *recording) {
    if (recording->has_files)
        return;
    recording->has_activity = recording->has_files = true;
    tracer_discover_gpus(recording->tracer);
    if (recording->settings.saves) {
        close_pending(recording, 0, SAVES);
        save_now(recording);
    }
    gpus_discover(recording->gpus);
}

void recording_count(struct recording *recording, const struct operation *operation,
                     const struct arrival *arrival) {
    recording_create_files(recording);
    join_operation(recording->join, operation, arrival);
    bool is_of_step = operation->kind == FRAME_KERNEL || operation->graph;
    progress_note(&recording->progress, MIN((int64_t)operation->end_ns, arrival->now_ns),
                  is_of_step ? arrival->launch.site.stack : 0, operation->correlation_id);
    note_change(recording);
}

static void count_loss(struct recording *recording, enum loss loss, int64_t count) {
    (void)profile_add_loss(recording->pending, loss, count);
    note_change(recording);
}

static void hasten_save(struct recording *recording) {
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC) + URGENT_SAVES * URGENT_PERIOD_NS;
    if (recording->is_urgent || recording->urgency_ns + URGENT_PERIOD_NS > now_ns)
        return;
    recording->urgency_ns =
        MAX(recording->urgency_ns, now_ns - URGENT_SAVES * URGENT_PERIOD_NS) + URGENT_PERIOD_NS;
    recording->is_urgent = true;
}

// CUDA calls and ranges alone do not make a process worth a profile. MPI calls do, with or without a GPU.
void recording_count_event(struct recording *recording, const struct event *event) {
    if (event->kind == EVENT_UNRECORDED) {
        count_loss(recording, LOSS_UNRECORDED, 1);
        return;
    }
    if (event->bytes)
        recording_create_files(recording);
    recording->has_activity = recording->has_activity || event->role == CALL_MPI;
    if (event->kind == EVENT_CALL && event->role == CALL_MPI)
        progress_note(&recording->progress, event->end_ns, event->site.stack, 0);
    if (join_event(recording->join, event))
        hasten_save(recording);
    if (recording->has_activity)
        note_change(recording);
}

static void mark_pause(struct recording *recording, int64_t until_ns) {
    int64_t length_ns = until_ns - recording->paused_ns;
    while (recording->paused_ns && recording->paused_ns < until_ns) {
        struct bucket bucket = bucket_for_piece(recording->paused_ns, length_ns);
        int64_t end_ns =
            bucket.start_ns + bucket.width_ns < until_ns ? bucket.start_ns + bucket.width_ns : until_ns;
        (void)profile_add_point(recording->pending,
                                (struct point){SERIES_PAUSED,
                                               profile_intern_bucket(recording->pending, bucket),
                                               gpus_labels(recording->gpus, NO_LABELS, NO_DEVICE), 0,
                                               end_ns - recording->paused_ns});
        recording->paused_ns = end_ns;
        note_change(recording);
    }
}

void recording_resume(struct recording *recording, struct clock_reading since) {
    if (recording->opened.unix_ns)
        return;
    mark_pause(recording, since.unix_ns);
    recording->paused_ns = 0;
    recording->opened = since.unix_ns > recording->added.unix_ns ? since : recording->added;
    gpus_open(recording->gpus, recording->opened.unix_ns, recording->opened.window);
}

// By the clock of recorded time, so that busy and idle time add up to that.
void recording_pause(struct recording *recording, int64_t until_ns) {
    join_settle(recording->join, INT64_MAX);
    gpus_close(recording->gpus, recording->opened.unix_ns + until_ns - recording->opened.recorded_ns,
               sampler_weight_now().window);
    recording->opened = (struct clock_reading){0};
    if (recording->has_activity)
        note_change(recording);
}

void recording_begin_gap(struct recording *recording) {
    if (!recording->paused_ns)
        recording->paused_ns = steady_clock_ns();
}

void recording_count_loss(struct recording *recording, enum loss loss, int64_t count) {
    if (count)
        count_loss(recording, loss, count);
    if (count && loss == LOSS_UNRECORDED)
        warn_once(
            recording, &recording->warned_of_no_records,
            "launches go on, but CUPTI's records have stopped; if that is another profiler's doing, run it "
            "within cuflame.paused()");
}

void recording_note_success(struct recording *recording) {
    recording->has_succeeded = true;
    join_note_success(recording->join);
}

void recording_note_coverage(struct recording *recording, struct time_span span, uint16_t weight) {
    int64_t start_ns = span.start_ns > recording->start_ns ? span.start_ns : recording->start_ns;
    for (int64_t at = start_ns; at <= span.end_ns && recording->settings.budget > 0;) {
        struct bucket bucket = bucket_for_piece(at, span.end_ns - start_ns);
        profile_intern_sampled_bucket(recording->pending, bucket, weight);
        at = bucket.start_ns + bucket.width_ns;
    }
}

void recording_note_overhead(struct recording *recording, int64_t time_ns, struct overhead paid) {
    const int64_t values[] = {(int64_t)paid.recording, (int64_t)paid.standing};
    for (size_t i = 0; i < sizeof values / sizeof *values && recording->settings.budget > 0; i++)
        if (values[i] > 0)
            (void)profile_add_point(
                recording->pending,
                (struct point){SERIES_RECORDING_COST + (uint32_t)i,
                               profile_bucket_at(recording->pending, MAX(time_ns, recording->start_ns), 0),
                               gpus_labels(recording->gpus, NO_LABELS, NO_DEVICE), 0, values[i]});
}

void recording_end_early(struct recording *recording, const char *cause) {
    struct error note;
    error_set(&note, 0, "%s; the profile ends here", cause);
    warn_once(recording, &recording->has_ended_early, note.text);
}

// The profile itself gets the heartbeat of a quiet process less and less often.
static void report_progress(struct recording *recording, int64_t watermark_ns) {
    struct progress_seen *seen = &recording->progress.seen;
    progress_end_round(&recording->progress, steady_clock_ns());
    seen->mode = !recording_clock_is_running()             ? MODE_PAUSED
                 : sampler_weight_now().window_weight != 1 ? MODE_SAMPLING
                                                           : MODE_RECORDING;
    seen->used_bytes = join_used_bytes(recording->join);
    seen->busy_ns = gpus_busy_ns(recording->gpus);
    seen->busy_until_ns = MAX(watermark_ns, seen->busy_until_ns);
    if (!recording->beacon && recording->has_activity)
        recording->beacon = beacon_new(&recording->settings, recording->pusher, recording->start_ns);
    beacon_tell(recording->beacon, seen);
    int64_t quiet_ns = seen->time_ns - seen->last_ns;
    if (quiet_ns < recording->saved_quiet_ns ||
        quiet_ns >= MAX(recording->saved_quiet_ns / 4 * 5, 2 * SECOND)) {
        recording->saved_quiet_ns = quiet_ns < 2 * SECOND ? 0 : quiet_ns;
        recording->unsaved = recording->unsaved || recording->beacon;
    }
}

void recording_update(struct recording *recording, int64_t watermark_ns, int64_t until_ns) {
    if (gpus_advance(recording->gpus, watermark_ns) && recording->has_activity)
        note_change(recording);
    if (!recording_clock_is_running())
        mark_pause(recording, steady_clock_ns());
    if (join_settle(recording->join, watermark_ns))
        note_change(recording);
    report_progress(recording, watermark_ns);
    make_room(recording->pending);
    if (profile_sizes(recording->whole ? recording->whole : recording->pending).samples >
        recording_limits.samples / 8 * 5)
        gpus_spare_samples(recording->gpus);
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    bool can_save = recording->saver && !saver_is_busy(recording->saver);
    bool is_urgent = recording->is_urgent && (can_save || !recording->saver);
    recording->is_urgent ^= is_urgent;
    if (can_save)
        check_save(recording);
    bool saves = can_save && (is_urgent || (recording->unsaved && now_ns >= recording->next_save_ns));
    bool pushes =
        recording->pusher && recording->unpushed && (is_urgent || now_ns >= recording->next_push_ns);
    if (saves || pushes)
        close_pending(recording, until_ns, saves * SAVES | pushes * PUSHES);
    if (pushes) {
        pusher_release(recording->pusher);
        recording->unpushed = false;
        // Rounds come a little late, which must not add up.
        int64_t period_ns = recording->settings.push.period_ns;
        recording->next_push_ns =
            (!is_urgent && now_ns - recording->next_push_ns < period_ns / 4 ? recording->next_push_ns
                                                                            : now_ns) +
            period_ns;
    }
    if (saves)
        begin_save(recording, false);
}

bool recording_is_saving(const struct recording *recording) {
    return recording->saver && (recording->is_urgent || saver_is_busy(recording->saver));
}

void recording_checkpoint(struct recording *recording, int64_t until_ns, bool complete) {
    mark_pause(recording, steady_clock_ns());
    recording_pause(recording, until_ns);
    if (!recording->has_activity && !recording->unsaved && !recording->has_ended_early)
        return;
    close_pending(recording, until_ns, complete && !recording->has_ended_early ? ENDS | IS_COMPLETE : ENDS);
    if (recording->pusher)
        pusher_release(recording->pusher);
    if (recording->saver)
        save_now(recording);
    beacon_free(recording->beacon);
    recording->beacon = NULL;
}

void recording_reopen(struct recording *recording) {
    if (recording->whole && recording->has_activity) {
        profile_reopen_process(recording->whole, recording->settings.process_id);
        recording->unsaved = true;
        recording->next_save_ns = 0;
    }
}

void recording_finish(struct recording *recording, int64_t until_ns, bool complete) {
    recording_checkpoint(recording, until_ns, complete);
    if (recording->pusher)
        pusher_finish(recording->pusher);
}

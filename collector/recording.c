#include "recording.h"

#include "clock.h"
#include "cupti/buffers.h"
#include "cupti/subscription.h"
#include "join.h"
#include "save.h"
#include "stacks/catalog.h"
#include "stacks/native.h"
#include "warn.h"

#include <stdlib.h>
#include <unistd.h>

// Saves come quickly at first, for processes that live briefly and end without exit handlers.
#define FIRST_SAVE_PERIOD_NS (100 * MILLISECOND)
#define SAVE_PERIOD_NS (2 * SECOND)
// Busy time is counted this far behind the present at least, and at most.
#define MIN_SWEEP_LAG_NS (500 * MILLISECOND)
#define MAX_SWEEP_LAG_NS (600 * SECOND)

// A slow save puts off the next, so that saving takes at most a twentieth of the time.
enum { SAVE_REST_FACTOR = 20 };

struct recording {
    const struct settings *settings;
    struct profile *profile;
    struct join *join;
    int64_t start_ns;                 // Unix time
    int64_t counted_ns, next_save_ns; // monotonic
    int64_t save_period_ns;
    bool announced, changed, warned_of_save, warned_of_cupti;
};

struct recording *recording_new(const struct settings *settings) {
    struct recording *recording = malloc(sizeof *recording);
    if (!recording)
        return NULL;
    *recording = (struct recording){.settings = settings,
                                    .profile = profile_new(&recording_limits),
                                    .start_ns = clock_ns(CLOCK_REALTIME),
                                    .counted_ns = clock_ns(CLOCK_MONOTONIC),
                                    .save_period_ns = FIRST_SAVE_PERIOD_NS};
    recording->join = recording->profile ? join_new(recording->profile, settings, recording->start_ns) : NULL;
    if (recording->join)
        return recording;
    recording_free(recording);
    return NULL;
}

void recording_free(struct recording *recording) {
    if (!recording)
        return;
    join_free(recording->join);
    profile_free(recording->profile);
    free(recording);
}

static void complain(const struct recording *recording, bool *already, const char *text) {
    if (*already)
        return;
    *already = true;
    warn_user("%s", text);
    run_notes_add(recording->settings->folder, recording->settings->run, text);
}

// `until_ns` is the monotonic time up to which the profile stands for the process.
static void save(struct recording *recording, int64_t until_ns, bool complete) {
    const struct settings *settings = recording->settings;
    int64_t began_ns = clock_ns(CLOCK_MONOTONIC);
    until_ns = until_ns > recording->counted_ns ? until_ns : recording->counted_ns;
    struct process process = {.id = settings->process_id,
                              .run = settings->run,
                              .host = settings->host,
                              .command = settings->command,
                              .pid = getpid(),
                              .start_ns = recording->start_ns,
                              .end_ns = clock_ns(CLOCK_REALTIME),
                              .recorded_ns = until_ns - recording->counted_ns,
                              .complete = complete};
    struct error error;
    int result = error_from_profile(&error, profile_add_process(recording->profile, process));
    if (result == 0) {
        recording->counted_ns = until_ns;
        result = save_profile(recording->profile, settings, &error);
    }
    if (result < 0) {
        error_set(&error, result, "the profile is not saved: %s", error.text);
        complain(recording, &recording->warned_of_save, error.text);
    }
    recording->changed = result < 0;

    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    int64_t rest_ns = (now_ns - began_ns) * SAVE_REST_FACTOR;
    recording->next_save_ns =
        now_ns + (rest_ns > recording->save_period_ns ? rest_ns : recording->save_period_ns);
    recording->save_period_ns =
        recording->save_period_ns < SAVE_PERIOD_NS / 2 ? recording->save_period_ns * 2 : SAVE_PERIOD_NS;
}

void recording_announce(struct recording *recording) {
    if (recording->announced)
        return;
    recording->announced = true;
    save(recording, recording->counted_ns, false);
    join_meet_gpus(recording->join);
}

static void count_loss(struct recording *recording, enum loss loss, int64_t count) {
    (void)profile_add_loss(recording->profile, loss, count);
    recording->changed = recording->changed || count;
}

// Takes only what is queued now, so that a flood cannot put off saving.
static void count_records(struct recording *recording) {
    for (size_t left = buffers_full_count(); left > 0; left--) {
        struct buffer *buffer = buffers_next_full();
        if (buffer->used) {
            recording_announce(recording);
            join_records(recording->join, buffer->data, buffer->used);
            recording->changed = true;
        }
        buffers_recycle(buffer);
    }
    count_loss(recording, LOSS_CUPTI_DROPPED, subscription_take_dropped());
    count_loss(recording, LOSS_BACKLOG, buffers_take_overflow());
    if (subscription_has_died())
        complain(recording, &recording->warned_of_cupti,
                 "CUPTI met a fatal error and shut down; the profile ends here");
}

static int64_t watermark(int64_t flushed_ns) {
    int64_t unread_ns = buffers_oldest_unread_ns();
    if (unread_ns < flushed_ns - MAX_SWEEP_LAG_NS)
        return flushed_ns - MAX_SWEEP_LAG_NS;
    return (unread_ns < flushed_ns ? unread_ns : flushed_ns) - MIN_SWEEP_LAG_NS;
}

void recording_update(struct recording *recording) {
    native_watch_unloads();
    int64_t flushed_ns = clock_ns(CLOCK_REALTIME);
    int64_t until_ns = clock_ns(CLOCK_MONOTONIC);
    subscription_flush(false);
    count_records(recording);
    int64_t watermark_ns = watermark(flushed_ns);
    until_ns -= flushed_ns - watermark_ns;
    if (join_sweep(recording->join, watermark_ns))
        recording->changed = true;
    // Better to lose detail in time than to have stacks go to [other].
    if (profile_sizes(recording->profile).samples > recording_limits.samples / 2)
        (void)profile_coarsen(recording->profile, 2);
    if (recording->changed && clock_ns(CLOCK_MONOTONIC) >= recording->next_save_ns)
        save(recording, until_ns, false);
}

void recording_finish(struct recording *recording) {
    int64_t until_ns = clock_ns(CLOCK_MONOTONIC);
    count_records(recording);
    join_sweep(recording->join, INT64_MAX);
    if (recording->announced || recording->changed)
        save(recording, until_ns, !subscription_has_died());
}

// One recording, and where it goes: into files, to a receiver, to whoever ends it, or to several of these.
// Between recording_new and recording_finish only the collector thread may touch it, except where noted.
#pragma once

#include "collector/control/save.h"
#include "collector/heartbeat/beacon.h"
#include "collector/join/join.h"
#include "collector/join/source_checksums.h"
#include "collector/launch/budget/plan.h"
#include "collector/launch/recording_clock.h"
#include "exporters/push/pusher.h"

#include <stdatomic.h>
#include <sys/types.h>

struct recording {
    struct recording *older;
    _Atomic uint64_t first_epoch, end_epoch;
    pid_t owner;         // a forked child has a copy, without its threads
    uint64_t seal_fence; // after its last launch, once it is sealed; see collector_fence
    struct settings settings;
    struct gpus *gpus;
    struct join *join;
    struct source_checksums checksums;
    struct progress progress;
    struct beacon *beacon;              // may be NULL
    struct saver *saver;                // NULL unless it saves
    struct tracer *tracer;              // may be NULL
    struct profile *pending;            // what the join counts in
    struct profile *whole;              // `pending` itself unless that is pushed; NULL if it is only pushed
    struct pusher *pusher;              // for any thread; may be NULL
    _Atomic int64_t operations, gpu_ns; // so far, if it is pushed; for any thread
    int64_t start_ns;                   // Unix time
    int64_t counted_ns;                 // by the clock of recorded time, how far the profile stands for
    struct clock_reading added,
        opened;        // when it began, and last began to count time; all zero while it does not
    int64_t paused_ns; // Unix time up to which a pause is marked; 0 while there is none
    int64_t next_save_ns, next_push_ns; // monotonic
    int64_t save_period_ns;
    int64_t saved_quiet_ns; // of the heartbeat in the last save
    // Out-of-memory errors bring a save forward. Up to this time, by the monotonic clock, they have used that
    // up.
    int64_t urgency_ns;
    int64_t lost_to_pusher; // operations that it could not take, and has not been told of
    bool has_activity, has_files, unsaved, unpushed, warned_of_save, warned_of_no_records, warned_of_memory,
        has_ended_early, is_urgent, has_succeeded, is_detached;
};

// If it cannot push but has somewhere else to go, it warns and does without. NULL after a failure.
struct recording *recording_new(const struct settings *settings, struct error *error);
// Waits for the pusher's last flush.
void recording_free(struct recording *recording);
// In its place at exit. It frees nothing, since a signal handler that exits may have interrupted malloc.
void recording_abandon(struct recording *recording);
// After recording_finish: the whole profile, or NULL, for the caller to free.
struct profile *recording_take(struct recording *recording);
// Saves the empty profile, so that a process which then dies is known to have used the GPU.
void recording_create_files(struct recording *recording);
void recording_count(struct recording *recording, const struct operation *operation,
                     const struct arrival *arrival);
void recording_count_event(struct recording *recording, const struct event *event);
void recording_count_loss(struct recording *recording, enum loss loss, int64_t count);
// The process, or its recorded part, has ended well.
void recording_note_success(struct recording *recording);
// Launches were left out between those Unix times, and at least one in `weight` was recorded.
void recording_note_coverage(struct recording *recording, struct time_span span, uint16_t weight);
void recording_note_overhead(struct recording *recording, int64_t time_ns, struct overhead paid);
// A source has given up. Says so, and the profile is never marked complete.
void recording_end_early(struct recording *recording, const char *cause);
// Time is busy or idle from the later of `since` and its own start, until it is paused or finished.
void recording_resume(struct recording *recording, struct clock_reading since);
void recording_pause(struct recording *recording, int64_t until_ns);
// Marks the time from now until it is resumed or finished as left out.
void recording_begin_gap(struct recording *recording);
// Counts busy and idle time up to the watermark, and saves and pushes if that is due. `until_ns` is the same
// moment by the clock of recorded time.
void recording_update(struct recording *recording, int64_t watermark_ns, int64_t until_ns);
// Whether a save is under way, or an urgent one waits for its turn.
bool recording_is_saving(const struct recording *recording);
// Saves it as complete, and lets the pusher have all of it, since the process may be about to end. It can
// resume.
void recording_checkpoint(struct recording *recording, int64_t until_ns, bool complete);
// The process has gone on after all.
void recording_reopen(struct recording *recording);
// Makes the last save and begins the last flush, unless the process used neither the GPU nor MPI.
void recording_finish(struct recording *recording, int64_t until_ns, bool complete);

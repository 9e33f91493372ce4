// Opens and closes recordings, any number at a time. The first takes CUPTI and starts the collector thread;
// the last gives both up. Call these between lifecycle_enter and lifecycle_leave.
#pragma once

#include "collector/control/recording.h"

int recorder_open(const struct settings *settings, struct recording **recording, struct error *error);
// Takes CUPTI for an open recording that awaits CUDA. After a failure that goes on without.
int recorder_add_cuda(struct error *error);
// The driver is starting, and has called the library.
void recorder_note_driver(void);
// Takes CUPTI for the recordings that were opened before that. After a failure they end there, and say why.
void recorder_meet_driver(void);
// This one needs no lock.
bool recorder_has_used_cupti(void);
// Whether a child that is forked now can record. If so, call the second on both sides after the fork.
bool recorder_hold_for_fork(void);
void recorder_release_after_fork(bool is_child);
// Saves and pushes all recordings as complete, and leaves them so until they are reopened. Allocates nothing
// on the calling thread.
void recorder_checkpoint(int64_t limit_ns);
void recorder_reopen(void);
// Makes its last save, and leaves it to the caller to free. Work that still runs is not waited for.
// Returns false if the collector thread is stuck: the recording is then left to it.
bool recorder_close(struct recording *recording);
// The same for all of them, without a call that could crash an exiting process. It waits for their pushers.
void recorder_close_at_exit(void);
bool recorder_is_last(const struct recording *recording);
bool recorder_is_listening(void);
// Whether the collector thread has yet to end a task that was given up on. Until then nothing else may be
// called.
bool recorder_is_stuck(void);

// A mark is settled once all that was launched before it has ended and been counted. That makes no CUDA call,
// so unlike a synchronisation it cannot break a graph capture. `sealed`, if any, takes no later launch.
uint64_t recorder_mark(struct recording *sealed);
bool recorder_is_settled(uint64_t mark);
// Lets the pusher send what the recording has counted.
void recorder_push(struct recording *recording);

// Gives CUPTI up until as many resumes have come. Recordings stay open, and can be opened.
void recorder_pause(void);
int recorder_resume(struct error *error);
// A pause for another tool, if CUPTI is ours, and its end once that tool is no longer busy.
void recorder_lend(void);
int recorder_take_back(struct error *error);
// Whether any recording is, paused or not.
bool recorder_is_open(void);

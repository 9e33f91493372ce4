// The collector's state machine. It opens and closes recordings, any number at a time. The first starts the
// collector thread and takes CUPTI; the last gives both up.
#pragma once

#include "collector/control/lock.h"
#include "collector/control/recording.h"

// Recorded time runs in the three states between IDLE and PAUSED. Opening, adding CUDA, the driver's start
// and resuming each lead to RECORDING if they can, and else to one of the two before it.
enum collector_state {
    COLLECTOR_IDLE,            // no recording is open
    COLLECTOR_HOST_ONLY,       // MPI calls are timed, but CUDA is not wanted yet, or CUPTI could not be had
    COLLECTOR_AWAITING_DRIVER, // CUPTI is left alone until the driver starts, so a child that is forked can
                               // use it
    COLLECTOR_RECORDING,       // CUPTI is ours
    COLLECTOR_PAUSED,          // by the program or for another tool, or CUPTI could not be had back
    COLLECTOR_EXITED,          // for good
    COLLECTOR_FORKED, // for good: a child has neither our thread nor a usable CUDA, and a flush would hang
};

// These need no lock.
enum collector_state collector_state(void);
bool collector_has_used_cupti(void);
// That waits for the kernels that are running, with the lock.
bool collector_is_starting_cupti(void);
// False in the last two states, and while the collector thread is stuck in a task that was given up on.
bool collector_is_usable(void);
// Takes the control lock if the collector is usable. lock_release gives it up.
int collector_lock(int64_t limit_ns, struct error *error);
// The same without a reason or a limit. It also fails if `recording`, which may be NULL, was opened by a
// parent process.
bool collector_lock_for(const struct recording *recording);
// For a child that was forked without collector_hold_for_fork.
void collector_disable(void);

// The rest need the lock.
int collector_open(const struct settings *settings, struct recording **recording, struct error *error);
// Takes CUPTI for an open recording that awaits CUDA. After a failure the recording goes on, without GPU
// work.
int collector_add_cuda(struct error *error);
// The driver is starting. Takes CUPTI for the open recordings; after a failure they end there, and say why.
void collector_meet_driver(void);
bool collector_is_last(const struct recording *recording);
// Makes its last save, and leaves it to the caller to free. Work that still runs is not waited for.
// Returns false if the collector thread is stuck: the recording is then left to it.
bool collector_close(struct recording *recording, bool has_succeeded);
// The same for all of them, without a call that could crash an exiting process. It waits for their pushers.
void collector_close_at_exit(int status, int64_t limit_ns);

// Saves and pushes all recordings as complete, and leaves them so until they are reopened. Allocates nothing
// on the calling thread.
void collector_checkpoint(bool has_succeeded, int64_t limit_ns);
void collector_reopen(void);
// Whether a child that is forked now can record. If so, call the second on both sides after the fork.
bool collector_hold_for_fork(void);
void collector_release_after_fork(bool is_child);

// As cupti_source_fence, or 0. `sealed`, if any, takes no later launch.
uint64_t collector_fence(struct recording *sealed);
bool collector_has_passed(uint64_t fence);
// Lets the pusher send what the recording has counted.
void collector_push(struct recording *recording);

// Gives CUPTI up until as many resumes have come. Recordings stay open, and can be opened.
void collector_pause(void);
int collector_resume(struct error *error);
// A pause for another tool, if CUPTI is ours, and its end once that tool is no longer busy.
void collector_lend(void);
int collector_take_back(struct error *error);

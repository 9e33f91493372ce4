// The library's entry points: starting, stopping, exit and fork.
#include "cuflame.h"

#include "collector_thread.h"
#include "cupti/api.h"
#include "cupti/subscription.h"
#include "launch.h"
#include "warn.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#define EXPORT __attribute__((visibility("default")))

enum state { IDLE, RECORDING, ENDED };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static enum state state;
static struct settings settings;
// A forked child has neither our thread nor a usable CUDA, and a flush would hang there.
static atomic_bool forked;
static pthread_t exiting_thread;

static void on_launch(uint32_t correlation_id, const char *call) {
    launch_record(correlation_id, call);
    collector_thread_note_launch();
}

// Exit handlers that are older than ours run after it. Other threads are simply cut off.
static void on_launch_after_exit(uint32_t correlation_id, const char *call) {
    (void)correlation_id;
    (void)call;
    static bool warned;
    if (pthread_equal(pthread_self(), exiting_thread) && !warned) {
        warned = true;
        warn_user("GPU work launched by an exit handler, after the last save, is not recorded");
    }
}

// Shutting CUPTI down at exit can crash, so it is only emptied.
static void wind_down_for_exit(void) {
    subscription_flush(true);
    subscription_redirect(on_launch_after_exit);
}

static void stop(void (*wind_down)(void), enum state next) {
    if (atomic_load(&forked))
        return;
    pthread_mutex_lock(&lock);
    if (state == RECORDING && !collector_thread_stop(wind_down)) {
        warn_user("gave up waiting for the last save");
        state = ENDED;
    }
    state = state == ENDED ? ENDED : next;
    pthread_mutex_unlock(&lock);
}

static void on_exit_of_process(void) {
    exiting_thread = pthread_self();
    stop(wind_down_for_exit, ENDED);
}

static void on_fork_in_child(void) {
    atomic_store(&forked, true);
    subscription_redirect(NULL);
}

static int start(struct error *error) {
    int result = settings_read(&settings, error);
    if (result == 0)
        result = cupti_api_load(error);
    if (result == 0)
        result = launch_init(error);
    if (result < 0)
        return result;
    struct recording *recording = recording_new(&settings);
    if (!recording)
        return error_from_profile(error, -ENOMEM);
    result = subscription_open(on_launch, error);
    if (result < 0) {
        recording_free(recording);
        return result;
    }
    result = collector_thread_start(recording, error);
    if (result < 0) {
        subscription_close();
        return result;
    }
    // After CUPTI has registered its own exit handlers, so that this one runs before them.
    static bool has_handlers;
    has_handlers = has_handlers ||
                   (atexit(on_exit_of_process) == 0 && pthread_atfork(NULL, NULL, on_fork_in_child) == 0);
    return 0;
}

// With the lock held; releases it.
static int start_and_unlock(void) {
    struct error error;
    int result = state == ENDED ? -ECANCELED : 0;
    if (state == IDLE) {
        result = start(&error);
        if (result < 0) {
            error_set(&error, result, "not recording: %s", error.text);
            warn_user("%s", error.text);
        }
        run_notes_add(settings.folder, settings.run, result < 0 ? error.text : NULL);
        state = result < 0 ? IDLE : RECORDING;
    }
    pthread_mutex_unlock(&lock);
    return result;
}

static bool refuse_if_forked(void) {
    static const char reason[] =
        "not recording in this process: it was forked from one that had begun to record";
    if (!atomic_load(&forked))
        return false;
    warn_user("%s", reason);
    run_notes_add(settings.folder, settings.run, reason);
    return true;
}

EXPORT int cuflame_start(void) {
    if (refuse_if_forked())
        return -ECHILD;
    pthread_mutex_lock(&lock);
    return start_and_unlock();
}

EXPORT void cuflame_stop(void) {
    stop(subscription_close, IDLE);
}

EXPORT const char *cuflame_version(void) {
    return CUFLAME_VERSION;
}

// The driver calls this from cuInit, for the library that CUDA_INJECTION64_PATH names.
EXPORT int InitializeInjection(void);

EXPORT int InitializeInjection(void) {
    // The lock is held if cuflame_start is at work, and that may be what has initialised the driver.
    if (!refuse_if_forked() && pthread_mutex_trylock(&lock) == 0)
        start_and_unlock();
    return 1;
}

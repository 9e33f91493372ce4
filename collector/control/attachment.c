#include "collector/control/attachment.h"

#include "base/background_thread.h"
#include "collector/control/lifecycle.h"
#include "collector/host/steady_clock.h"
#include "collector/host/warn.h"

#include <errno.h>
#include <stdio.h>

#define MAX_LOCK_WAIT_NS (2 * SECOND)
#define MAX_START_WAIT_NS (2 * SECOND)
// For the work that was queued as the recording ends. The program goes on meanwhile.
#define MAX_FENCE_WAIT_NS (5 * SECOND)

enum { STACK_BYTES = 8 << 20 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed;
static bool is_starting;
static int64_t since_ns;
// The starting thread's until it is done.
static struct {
    struct settings settings;
    struct recording *recording;
    int result;
    struct error error;
} start;

__attribute__((constructor)) static void init_condition(void) {
    background_thread_init_condition(&changed);
}

static void close_recording(void) {
    uint64_t fence = 0;
    if (start.recording && collector_lock_for(start.recording)) {
        start.recording->is_detached = true;
        fence = collector_fence(start.recording);
        lock_release();
    }
    if (fence)
        lifecycle_await_fence(fence, MAX_FENCE_WAIT_NS);
    profile_free(lifecycle_close(start.recording, true));
    start.recording = NULL;
}

static void *open_recording(__attribute__((unused)) void *unused) {
    start.result = collector_lock(MAX_LOCK_WAIT_NS, &start.error);
    if (start.result == 0) {
        start.result = lifecycle_open(&start.settings, &start.recording, &start.error);
        lock_release();
    }
    pthread_mutex_lock(&lock);
    if (since_ns)
        warn_launcher(start.settings.folder, start.settings.run, start.result < 0 ? start.error.text : NULL);
    else
        close_recording();
    is_starting = false;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    return NULL;
}

// With the lock.
static int begin(const char *run, const char *folder, const char *budget, struct error *error) {
    if (since_ns || is_starting)
        return error_set(
            error, -EBUSY, "%s",
            since_ns ? "another `cuflame attach` is recording it"
                     : "a kernel has not ended since the last `cuflame attach`; see `cuflame status`");
    int result = settings_read_main(
        &start.settings, &(struct settings_overrides){folder, .budget = *budget ? budget : NULL}, error);
    (void)snprintf(start.settings.run, sizeof start.settings.run, "%s", run);
    run_make_file_name(start.settings.run);
    pthread_t thread;
    if (result < 0 || (result = background_thread_start(&thread, "cuflame-attach", STACK_BYTES,
                                                        open_recording, NULL, error)) < 0)
        return result;
    pthread_detach(thread);
    is_starting = true;
    since_ns = steady_clock_ns();
    struct timespec deadline = clock_deadline(MAX_START_WAIT_NS);
    while (is_starting && background_thread_wait(&changed, &lock, &deadline))
        continue;
    if (is_starting || start.result == 0)
        return 0;
    since_ns = 0;
    *error = start.error;
    return start.result;
}

int attachment_begin(const char *run, const char *folder, const char *budget, struct error *error) {
    pthread_mutex_lock(&lock);
    int result = begin(run, folder, budget, error);
    pthread_mutex_unlock(&lock);
    return result;
}

void attachment_end(void) {
    pthread_mutex_lock(&lock);
    since_ns = 0;
    if (!is_starting)
        close_recording();
    pthread_mutex_unlock(&lock);
}

int64_t attachment_since_ns(void) {
    return since_ns;
}

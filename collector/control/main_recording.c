#include "collector/control/main_recording.h"

#include "base/clock.h"
#include "collector/adapters/mpi/mpi.h"
#include "collector/control/dormant.h"
#include "collector/host/discovery/dormant_socket.h"
#include "collector/host/discovery/hooks.h"
#include "collector/host/discovery/injection.h"
#include "collector/host/export.h"
#include "collector/host/spare_stack.h"
#include "collector/host/warn.h"
#include "collector/include/cuflame.h"

#include <errno.h>
#include <pthread.h>

#define STOP_AMONG_OTHERS_NS SECOND

static struct settings settings;
static struct recording *recording;
static bool has_tried;

static void forget_in_child(void) {
    recording = NULL;
    has_tried = false;
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, forget_in_child);
}

static const char *what_failed(void) {
    return recording ? "recording MPI calls only" : "not recording";
}

static void warn_everyone(const char *text) {
    warn_user("%s", text);
    warn_launcher(settings.folder, settings.run, text);
}

static int open_recording(const struct settings_overrides *overrides, bool awaits_cuda, struct error *error) {
    has_tried = true;
    int result = settings_read_main(&settings, overrides, error);
    settings.awaits_cuda = awaits_cuda;
    return result < 0 ? result : lifecycle_open(&settings, &recording, error);
}

static int add_cuda(struct error *error) {
    int result = collector_add_cuda(error);
    settings.awaits_cuda = result < 0;
    if (result == 0)
        lifecycle_watch(settings.pushes);
    return result;
}

int main_recording_start(const struct settings_overrides *overrides, struct error *error) {
    if (recording && !settings.awaits_cuda)
        return 0;
    int result = recording ? add_cuda(error) : open_recording(overrides, false, error);
    struct error note;
    error_set(&note, 0, "%s: %s", what_failed(), result < 0 ? error->text : "");
    warn_launcher(settings.folder, settings.run, result < 0 ? note.text : NULL);
    return result;
}

bool main_recording_is_open(void) {
    return recording != NULL;
}

struct recording *main_recording_take(void) {
    struct recording *taken = recording;
    recording = NULL;
    return taken;
}

static int start_or_warn(void) {
    struct error error;
    int result = main_recording_start(&(struct settings_overrides){0}, &error);
    if (result < 0)
        warn_user("%s: %s", what_failed(), error.text);
    return result;
}

static bool refuse_if_forked(void) {
    bool is_forked = collector_state() == COLLECTOR_FORKED;
    if (is_forked)
        warn_everyone("not recording in this process: it was forked from one that had begun to record CUDA");
    return is_forked;
}

EXPORT int cuflame_start(void) {
    struct error ignored;
    int result = refuse_if_forked() ? -ECHILD : collector_lock(NO_TIME_LIMIT, &ignored);
    if (result < 0)
        return result;
    result = spare_stack_run(start_or_warn);
    lock_release();
    return result;
}

EXPORT void cuflame_stop(void) {
    if (!collector_lock_for(NULL))
        return;
    struct recording *taken = main_recording_take();
    // Beside another recording, CUPTI cannot be made to give up the finished records that it holds back.
    uint64_t fence = taken && !collector_is_last(taken) ? collector_fence(taken) : 0;
    lock_release();
    if (fence)
        lifecycle_await_fence(fence, STOP_AMONG_OTHERS_NS);
    profile_free(lifecycle_close(taken, true));
}

EXPORT const char *cuflame_version(void) {
    return CUFLAME_VERSION;
}

static int meet_driver(void) {
    collector_meet_driver();
    if (collector_state() != COLLECTOR_IDLE)
        lifecycle_watch(false);
    return 0;
}

static void on_requested_injection(void) {
    if (collector_is_usable())
        spare_stack_run(meet_driver);
}

static int lie_dormant(void) {
    dormant_start();
    return 0;
}

static void on_injection(void) {
    on_requested_injection();
    if (collector_is_usable())
        spare_stack_run(dormant_is_wanted() ? lie_dormant : start_or_warn);
}

// The driver calls this from cuInit, for the library that CUDA_INJECTION64_PATH names. It starts the main
// recording, unless it was cuflame that asked for the call. What has initialised the driver may hold the
// lock.
EXPORT int InitializeInjection(void);

EXPORT int InitializeInjection(void) {
    if ((collector_state() == COLLECTOR_FORKED && dormant_is_wanted()) || refuse_if_forked())
        return 1;
    injection_set_under_way(true);
    lock_defer(DEFERRED_DRIVER_START, injection_end_request() ? on_requested_injection : on_injection);
    injection_set_under_way(false);
    return 1;
}

// Under `cuflame run`, MPI calls are timed before CUDA starts, and in ranks that never use it.
static void start_before_cuda(void) {
    struct error error;
    if (!injection_is_ours() || dormant_is_wanted() || !collector_lock_for(NULL))
        return;
    if (!has_tried && open_recording(&(struct settings_overrides){0}, true, &error) < 0) {
        error_set(&error, 0, "not recording MPI calls: %s", error.text);
        warn_everyone(error.text);
    }
    lock_release();
}

EXPORT const struct mpi_listener *cuflame_mpi_listener(int version) {
    if (version != MPI_LISTENER_VERSION)
        return NULL;
    hook_note_on(HOOK_MPI);
    start_before_cuda();
    return &mpi_adapter;
}

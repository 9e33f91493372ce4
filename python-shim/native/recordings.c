// Recording, for the Python package.
#include "base/parse.h"
#include "collector/control/recorder.h"
#include "collector/sources/cupti/subscription.h"
#include "collector/stacks/labels/thread_labels.h"
#include "exporters/run_folder/budget_setting.h"
#include "python-shim/native/binding.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

int cuflame_py_version(void) {
    return BINDING_VERSION;
}

bool cuflame_py_watch_labels(const char *version, const char *thread, const void *context,
                             const void *variable, int64_t hash) {
    return python_context_watch(python_layout_for(version), thread, context, variable, hash);
}

void cuflame_py_label_thread(pthread_t thread, const void *labels, size_t size) {
    thread_labels_assign(thread, labels, size - offsetof(struct context_labels, text));
}

int cuflame_py_check_label(const char *key, struct error *error) {
    return run_label_check_key(key, error);
}

int cuflame_py_check_budget(const char *budget, struct error *error) {
    return budget_read(budget, &(double){0}, error);
}

int64_t cuflame_py_duration(const char *text) {
    return parse_duration(text);
}

int cuflame_py_start(const char *output, const char *push, const char *budget, struct error *error) {
    int result = lifecycle_enter(error);
    if (result < 0)
        return result;
    if (lifecycle_main() && (output || push || budget))
        result =
            error_set(error, -EALREADY, "recording has started already, with other settings; stop it first");
    else
        result = lifecycle_start(&(struct settings_overrides){output, push, budget}, error);
    lifecycle_leave();
    return result;
}

struct recording *cuflame_py_take_started(void) {
    struct error ignored;
    if (lifecycle_enter(&ignored) < 0)
        return NULL;
    struct recording *recording = lifecycle_take_main();
    lifecycle_leave();
    return recording;
}

int cuflame_py_open(const char *push, const char *period, const char *labels, const char *budget,
                    struct recording **recording, struct error *error) {
    struct settings *settings = malloc(sizeof *settings);
    int result = settings ? settings_read(settings, labels, error) : error_from_code(error, -ENOMEM);
    if (result == 0)
        result = settings_read_budget(settings, budget, error);
    if (result == 0 && push)
        result = settings_push_only(settings, push, period, error);
    if (result == 0)
        result = lifecycle_enter(error);
    if (result == 0) {
        result = lifecycle_open(settings, recording, error);
        lifecycle_leave();
    }
    free(settings);
    return result;
}

uint64_t cuflame_py_mark(struct recording *sealed) {
    if (!lifecycle_enter_for(sealed))
        return 0;
    uint64_t mark = recorder_mark(sealed);
    lifecycle_leave();
    return mark;
}

bool cuflame_py_settle(uint64_t mark, int64_t limit_ns) {
    return lifecycle_settle(mark, limit_ns);
}

struct profile *cuflame_py_close(struct recording *recording) {
    return lifecycle_close(recording);
}

void cuflame_py_pause(void) {
    struct error ignored;
    if (lifecycle_enter(&ignored) < 0)
        return;
    recorder_pause();
    lifecycle_leave();
}

int cuflame_py_resume(struct error *error) {
    if (lifecycle_enter(error) < 0)
        return 0; // nothing records that could be resumed
    int result = recorder_resume(error);
    lifecycle_leave();
    return result;
}

void cuflame_py_push(struct recording *recording) {
    if (!lifecycle_enter_for(recording))
        return;
    recorder_push(recording);
    lifecycle_leave();
}

void cuflame_py_status(struct recording *recording, struct binding_status *status) {
    *status = (struct binding_status){0};
    if (!lifecycle_enter_for(recording))
        return;
    *status = (struct binding_status){
        recording->operations,        recording->gpu_ns,      pusher_status(recording->pusher), "",
        recording_clock_is_running(), subscription_has_died()};
    memcpy(status->process, recording->settings.process_id, sizeof status->process);
    lifecycle_leave();
}

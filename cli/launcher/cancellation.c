#include "cli/launcher/cancellation.h"

#include "cli/inputs/runs.h"
#include "collector/host/discovery/discovery.h"
#include "exporters/formats/export.h"
#include "exporters/push/http_client.h"
#include "exporters/push/pusher.h"
#include "stackmerge/state/process_state.h"

#include <stdlib.h>

static void warn_of_push(const char *text) {
    error_print("%s", text);
}

static struct pusher *open_pusher(void) {
    static struct push_target target;
    struct library libcurl;
    struct error ignored; // the processes have said what is wrong
    const char *url = getenv(ENV_PUSH);
    if (!url || !*url || push_target_read(&target, url, NULL, getenv(ENV_PUSH_TOKEN), &ignored) < 0 ||
        target.is_pyroscope || discovery_open_libcurl(&libcurl, &ignored) < 0 ||
        http_client_init(libcurl.handle, &ignored) < 0)
        return NULL;
    return pusher_open(&target, warn_of_push, &ignored);
}

static void report(const struct run *run, struct process process, struct pusher *pusher) {
    process.ending = ENDING_CANCELLED;
    process.recorded_ns = 0;
    struct profile *alone = profile_new(NULL);
    if (alone && !strchr(process.id, '/') && profile_add_process(alone, process) == 0) {
        (void)export_replace(run_heartbeat_file(run->folder, process.id).path, alone,
                             &(struct export_request){.format = EXPORT_JSON}, &(struct error){""});
        if (pusher)
            (void)pusher_add(pusher, alone, 0);
    }
    profile_free(alone);
}

void cancellation_report(const struct run *run) {
    struct profile *saved = profile_new(NULL);
    struct pusher *pusher = NULL;
    if (saved && runs_read(saved, INPUT_SOURCES, run->folder, run->id, &(struct error){""}) == 0) {
        for (uint32_t id = 0; id < profile_sizes(saved).processes; id++) {
            const struct process *process = profile_process(saved, id);
            if (process->ending || !process_is_gone(process))
                continue;
            pusher = pusher ? pusher : open_pusher();
            report(run, *process, pusher);
        }
    }
    if (pusher) {
        pusher_release(pusher);
        pusher_finish(pusher);
        pusher_close(pusher);
    }
    profile_free(saved);
}

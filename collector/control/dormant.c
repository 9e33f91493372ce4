#include "collector/control/dormant.h"

#include "base/background_thread.h"
#include "base/file_thread.h"
#include "collector/control/attachment.h"
#include "collector/control/lifecycle.h"
#include "collector/control/plugins.h"
#include "collector/heartbeat/observer.h"
#include "collector/host/discovery/dormant_socket.h"
#include "collector/host/slow_path.h"
#include "collector/host/steady_clock.h"
#include "collector/host/warn.h"
#include "collector/sources/nvml/utilisation.h"
#include "exporters/formats/export.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

// The asker may have to wait for other processes before it judges this one.
#define ANSWER_HOLDS_NS (60 * SECOND)

enum { NONE = -1, RECORD_WORDS = 4 };

// The sockets are in a file thread's table of descriptors, and CUPTI must be started outside that. So the two
// threads take turns at this.
static struct {
    struct file_thread *sockets;
    int listener, client, attached;
    char request[PATH_MAX + 256];
    size_t request_size;
    struct bytes reply;
    bool keeps_client, has_lost_attached;
    struct settings identity; // of the process while nothing records
    int64_t start_ns;
} dormant = {.client = NONE, .attached = NONE};

static void on_sockets(void (*job)(void *)) {
    file_thread_begin(dormant.sockets, job, NULL);
    file_thread_wait(dormant.sockets);
}

// Among the program's descriptors, its number could come to mean the program's own listener.
static void open_listener(__attribute__((unused)) void *unused) {
    dormant.listener = file_thread_is_apart(dormant.sockets) ? dormant_socket_listen() : -ENOSYS;
}

static void await_request(__attribute__((unused)) void *unused) {
    struct pollfd watched[] = {{dormant.listener, POLLIN, 0}, {dormant.attached, POLLIN, 0}};
    dormant.request_size = sizeof dormant.request;
    bool has_news = poll(watched, 2, -1) > 0;
    dormant.has_lost_attached = has_news && watched[1].revents;
    dormant.client = has_news && !watched[1].revents
                         ? dormant_socket_accept(dormant.listener, dormant.request, &dormant.request_size)
                         : NONE;
    if (dormant.client < 0 && !dormant.has_lost_attached)
        slow_path_sleep(10 * MILLISECOND); // whatever fails, or whoever knocks, must not take a core
}

static void send_reply(__attribute__((unused)) void *unused) {
    dormant_socket_send(dormant.client, dormant.reply.data, dormant.reply.size);
    if (dormant.keeps_client)
        dormant.attached = dormant.client;
    else
        close(dormant.client);
}

static void hang_up(__attribute__((unused)) void *unused) {
    close(dormant.attached);
    dormant.attached = NONE;
}

// Work that was launched before CUPTI came shows only in the GPU's own figure.
static void add_figures(struct heartbeat *heartbeat, int64_t now_ns) {
    int percent = nvml_busy_percent();
    heartbeat->period_ns = ANSWER_HOLDS_NS;
    heartbeat->quiet_ns = attachment_since_ns() ? now_ns - attachment_since_ns() : 0;
    heartbeat->is_busy_of_gpu = percent >= 0;
    heartbeat->busy_percent = percent >= 0 ? percent : 0;
}

static int write_status(FILE *out, struct error *error) {
    struct process process = settings_process(&dormant.identity);
    process.start_ns = dormant.start_ns;
    process.end_ns = process.heartbeat_ns = steady_clock_ns();
    process.heartbeat = beacon_latest_of_any();
    if (!process.heartbeat) {
        static struct progress_seen seen;
        struct observer observer = {0};
        sigset_t signals;
        seen.mode = attachment_since_ns() ? MODE_RECORDING : MODE_DORMANT;
        slow_path_enter(&signals);
        process.heartbeat = observer_look(&observer, &dormant.identity, &seen, process.end_ns);
        slow_path_leave(&signals);
        observer_free(&observer);
        if (process.heartbeat)
            add_figures(process.heartbeat, process.end_ns);
    }
    struct profile *profile = process.heartbeat ? profile_new(NULL) : NULL;
    int result = profile ? profile_add_process(profile, process) : -ENOMEM;
    if (result == 0) {
        (void)fputc(REPLY_YES, out);
        result = export_write(out, profile, &(struct export_request){.format = EXPORT_JSON});
    }
    profile_free(profile);
    heartbeat_release(process.heartbeat);
    return error_from_code(error, result);
}

static int begin_recording(struct error *error) {
    const char *words[RECORD_WORDS];
    size_t count = 0;
    for (const char *at = dormant.request;
         at < dormant.request + dormant.request_size && count < RECORD_WORDS; at += strlen(at) + 1)
        words[count++] = at;
    if (count < RECORD_WORDS || strcmp(words[0], REQUEST_RECORD) != 0)
        return error_set(error, -EINVAL,
                         "it has cuflame " CUFLAME_VERSION ", which does not know this request");
    return attachment_begin(words[1], words[2], words[3], error);
}

static void answer(void) {
    struct memory_stream reply;
    struct error error;
    int result = memory_stream_begin(&reply);
    bool asks_status = strcmp(dormant.request, REQUEST_STATUS) == 0;
    dormant.keeps_client = false;
    if (result == 0) {
        int outcome = asks_status ? write_status(reply.out, &error) : begin_recording(&error);
        dormant.keeps_client = !asks_status && outcome == 0;
        if (outcome < 0 || !asks_status)
            (void)fprintf(reply.out, "%c%s", outcome < 0 ? REPLY_NO : REPLY_YES,
                          outcome < 0 ? error.text : "");
    }
    memory_stream_finish(&reply, result);
    dormant.reply = (struct bytes){reply.data, reply.size};
    on_sockets(send_reply);
    free(reply.data);
}

static void *serve(__attribute__((unused)) void *unused) {
    for (;;) {
        on_sockets(await_request);
        if (dormant.has_lost_attached) {
            attachment_end();
            on_sockets(hang_up);
        } else if (dormant.client >= 0) {
            answer();
        }
    }
    return NULL;
}

static int start(struct error *error) {
    int result = settings_read(&dormant.identity, NULL, error);
    if (result < 0 || (result = plugins_find_runtime(error)) < 0)
        return result;
    dormant.start_ns = steady_clock_ns();
    dormant.sockets = file_thread_new(error);
    if (!dormant.sockets)
        return -EAGAIN;
    on_sockets(open_listener);
    lifecycle_watch_exit();
    pthread_t thread;
    result =
        dormant.listener < 0
            ? error_set(error, dormant.listener, "cannot listen: %s", strerror(-dormant.listener))
            : background_thread_start(&thread, "cuflame-dormant", OBSERVER_STACK_BYTES, serve, NULL, error);
    if (result < 0)
        file_thread_free(dormant.sockets);
    return result;
}

void dormant_start(void) {
    static pid_t started_in;
    struct error error;
    if (started_in != getpid() && start(&error) < 0)
        warn_user("this process cannot be attached to: %s", error.text);
    started_in = getpid();
}

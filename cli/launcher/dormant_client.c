#include "cli/launcher/dormant_client.h"

#include "base/memory_stream.h"
#include "base/parse.h"
#include "base/prefix.h"
#include "base/text.h"
#include "collector/host/discovery/discovery.h"
#include "collector/host/discovery/dormant_socket.h"
#include "exporters/profile_json/profile_json.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PATIENCE_MS = 30000 };

struct started_with {
    bool is_injected, is_dormant;
    char output[PATH_MAX];
};

static struct started_with read_environment(pid_t pid) {
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%d/environ", pid);
    FILE *in = fopen(path, "re");
    struct started_with found = {0};
    char *entry = NULL;
    for (size_t size = 0; in && getdelim(&entry, &size, '\0', in) > 0;) {
        found.is_injected =
            found.is_injected || (starts_with(entry, ENV_INJECTION "=") && strstr(entry, COLLECTOR));
        if (starts_with(entry, ENV_DORMANT "="))
            found.is_dormant = parse_switch("", strchr(entry, '=') + 1, &(struct error){""}) != 0;
        if (starts_with(entry, ENV_OUTPUT "="))
            TEXT_APPEND(found.output, "%s", strchr(entry, '=') + 1);
    }
    free(entry);
    if (in)
        (void)fclose(in);
    return found;
}

// Returns the command that a `cuflame run` has started, or 0.
static pid_t find_launched(pid_t pid) {
    char path[96];
    char own[PATH_MAX] = "";
    char program[PATH_MAX] = "";
    (void)snprintf(path, sizeof path, "/proc/%d/exe", pid);
    if (!realpath(path, program) || !realpath("/proc/self/exe", own) || strcmp(program, own) != 0)
        return 0;
    (void)snprintf(path, sizeof path, "/proc/%d/task/%d/children", pid, pid);
    FILE *in = fopen(path, "re");
    pid_t found = 0;
    for (char word[16]; in && !found && fscanf(in, "%15s", word) == 1;)
        found = read_environment((pid_t)parse_count(word)).is_injected ? (pid_t)parse_count(word) : 0;
    if (in)
        (void)fclose(in);
    return found;
}

static int explain_absence(pid_t pid, struct error *error) {
    if (kill(pid, 0) < 0 && errno == ESRCH)
        return error_set(error, -ESRCH, "there is no process %d", pid);
    char path[64];
    struct stat owner;
    (void)snprintf(path, sizeof path, "/proc/%d", pid);
    if (stat(path, &owner) < 0 || owner.st_uid != geteuid())
        return error_set(error, -EPERM, "process %d is another user's, and only its own user can reach it",
                         pid);
    pid_t launched = find_launched(pid);
    struct started_with started = read_environment(launched ? launched : pid);
    if (!started.is_injected)
        return error_set(
            error, -ENOENT,
            "process %d was started without cuflame, which cannot be added now. Next time, start it with: "
            "cuflame run --dormant -- COMMAND",
            pid);
    if (!started.is_dormant)
        return error_set(error, -EALREADY,
                         "process %d is not dormant, but records all along; see: cuflame status %s", pid,
                         *started.output ? started.output : DEFAULT_OUTPUT);
    return error_set(error, -EAGAIN,
                     "process %d does not answer: it has not started CUDA, only launches others that do, is "
                     "stopped, or is in "
                     "another container. `cuflame status` lists those that answer",
                     pid);
}

// Reads until the other side hangs up. Returns 0 or a negative errno.
static int read_rest(int socket, struct memory_stream *text) {
    int result = memory_stream_begin(text);
    char piece[1 << 14];
    for (ssize_t got; result == 0 && (got = read(socket, piece, sizeof piece)) > 0;)
        (void)fwrite(piece, 1, (size_t)got, text->out);
    return memory_stream_finish(text, result);
}

static int ask(int socket, const char *request, size_t size, struct error *error) {
    char verdict = 0;
    if (!dormant_socket_send(socket, request, size) ||
        poll(&(struct pollfd){socket, POLLIN, 0}, 1, PATIENCE_MS) <= 0 || read(socket, &verdict, 1) != 1)
        return error_set(error, -ETIMEDOUT, "the process has ended, or does not answer");
    if (verdict == REPLY_YES)
        return 0;
    struct memory_stream reason;
    error_set(error, 0, "the process refuses: %s", read_rest(socket, &reason) == 0 ? reason.data : "");
    free(reason.data);
    return -EIO;
}

struct asking {
    struct profile *into;
    int result;
    struct error *error;
};

static void read_one(void *context, int socket) {
    struct asking *asking = context;
    struct memory_stream text = {0};
    int result = ask(socket, REQUEST_STATUS, sizeof REQUEST_STATUS, asking->error);
    if (result == 0)
        result = error_from_code(asking->error, read_rest(socket, &text));
    if (result == 0)
        result = profile_json_read_sources(asking->into, text.data, text.size, asking->error);
    asking->result = result < 0 ? result : asking->result;
    free(text.data);
    close(socket);
}

int dormant_read_status(struct profile *into, pid_t pid, struct error *error) {
    struct asking asking = {into, 0, error};
    size_t count = dormant_sockets_visit(pid, read_one, &asking);
    if (!pid) // one of them may just have ended
        return (int)count;
    return !count ? explain_absence(pid, error) : asking.result < 0 ? asking.result : 1;
}

bool dormant_find_folder(pid_t pid, char folder[PATH_MAX]) {
    memcpy(folder, read_environment(pid).output, PATH_MAX);
    return *folder == '/';
}

static void keep(void *kept, int socket) {
    *(int *)kept = socket;
}

int dormant_begin_recording(pid_t pid, const struct run *run, const char *budget, struct error *error) {
    int socket = -1;
    if (!dormant_sockets_visit(pid, keep, &socket))
        return explain_absence(pid, error);
    char request[PATH_MAX + 192];
    int length = snprintf(request, sizeof request, REQUEST_RECORD "%c%s%c%s%c%.64s", 0, run->id, 0,
                          run->folder, 0, budget ? budget : "");
    int result = ask(socket, request, (size_t)length + 1, error);
    if (result < 0)
        close(socket);
    return result < 0 ? result : socket;
}

#include "collector/stacks/symbols/dwarf_client.h"

#include "base/clock.h"
#include "base/file_thread.h"
#include "collector/host/discovery/discovery.h"
#include "collector/host/discovery/hooks.h"
#include "collector/host/helper_process.h"
#include "collector/host/warn.h"

#include <errno.h>
#include <stddef.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

// Less than the correlation ring lasts in a flood. It is earned back at half the rate of the clock.
#define MAX_WAIT_NS (1500 * MILLISECOND)

static struct file_thread *thread;
static pid_t thread_owner; // a forked child has no such thread
static int64_t allowance_ns, allowance_time_ns;

// The thread's while it is busy.
static struct {
    int socket; // 0 while the program does not run
    struct dwarf_question question;
    struct dwarf_answer answer;
    int result;
    struct error error;
    bool is_fresh; // nobody has seen the result
} exchange;

static int start_program(struct error *error) {
    char path[PATH_MAX];
    int ends[2];
    if (!file_thread_is_apart(thread))
        return error_set(error, -EPERM, "this system allows a thread no descriptors of its own");
    if (discovery_find_beside_collector(DWARF_PROGRAM, path, error) < 0)
        return -ENOENT;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_set(error, -errno, "cannot make a socket: %m");
    int result = helper_process_start(path, ends[1], error);
    close(ends[1]);
    if (result < 0)
        close(ends[0]);
    else
        exchange.socket = ends[0];
    return result;
}

static void close_socket(__attribute__((unused)) void *unused) {
    if (exchange.socket)
        close(exchange.socket);
    exchange.socket = 0;
}

static int converse(struct error *error) {
    static const char *const reasons[] = {[DWARF_UNREADABLE] =
                                              "its debug information is damaged, or has no lines",
                                          [DWARF_MISMATCHED] = "it is of another build",
                                          [DWARF_TOO_LARGE] = "decompressed, it would take over 2 GiB"};
    if (!exchange.socket && start_program(error) < 0)
        return -ECHILD;
    if (send(exchange.socket, &exchange.question, sizeof exchange.question, MSG_NOSIGNAL) < 0 ||
        recv(exchange.socket, &exchange.answer, sizeof exchange.answer, 0) <= 0) {
        close_socket(NULL);
        return error_set(error, -EIO, DWARF_PROGRAM " ended while it read that");
    }
    return exchange.answer.status ? error_set(error, -EINVAL, "%s", reasons[exchange.answer.status]) : 0;
}

static void run_exchange(__attribute__((unused)) void *unused) {
    exchange.result = converse(&exchange.error);
    exchange.is_fresh = true;
}

static void forget_after_fork(void) {
    if (thread && thread_owner != getpid()) {
        thread = NULL;
        exchange.socket = 0;
        exchange.is_fresh = false;
    }
}

bool dwarf_client_is_late(void) {
    forget_after_fork();
    return thread && file_thread_is_busy(thread);
}

static bool await_answer(void) {
    int64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    allowance_ns =
        allowance_time_ns ? MIN(MAX_WAIT_NS, allowance_ns + (start_ns - allowance_time_ns) / 2) : MAX_WAIT_NS;
    bool is_in_time = file_thread_wait_for(thread, MAX(allowance_ns, 10 * MILLISECOND));
    allowance_time_ns = clock_ns(CLOCK_MONOTONIC);
    allowance_ns = MAX(0, allowance_ns - (allowance_time_ns - start_ns));
    return is_in_time;
}

static enum lookup fail(const char *path, const struct error *error) {
    static bool has_warned;
    if (!has_warned)
        warn_user("no source lines from %s: %s; its functions keep their names", path, error->text);
    has_warned = true;
    return LOOKUP_FAILED;
}

enum lookup dwarf_client_ask(const struct dwarf_question *question, const struct dwarf_answer **answer) {
    if (dwarf_client_is_late())
        return LOOKUP_LATE;
    // Or a file that takes long to fail would be tried for ever.
    bool has_failed_late = exchange.is_fresh && exchange.result < 0 &&
                           memcmp(&exchange.question.file, &question->file, sizeof question->file) == 0;
    if (!thread && !(thread = file_thread_new(&exchange.error)))
        return fail(question->file.path, &exchange.error);
    thread_owner = getpid();
    if (!has_failed_late) {
        exchange.question = *question;
        file_thread_begin(thread, run_exchange, NULL);
        if (!await_answer())
            return LOOKUP_LATE;
    }
    exchange.is_fresh = false;
    if (exchange.result < 0)
        return fail(question->file.path, &exchange.error);
    hook_note_on(HOOK_DWARF);
    *answer = &exchange.answer;
    return LOOKUP_DONE;
}

void dwarf_client_stop(void) {
    if (dwarf_client_is_late() || !thread)
        return;
    file_thread_begin(thread, close_socket, NULL);
    file_thread_free(thread);
    thread = NULL;
}

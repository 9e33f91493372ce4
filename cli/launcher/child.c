#include "cli/launcher/child.h"

#include "base/clock.h"
#include "cli/launcher/signal_probe.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_ENDING_NS (120 * SECOND)

enum { STATUS_OF_SIGNAL = 128 };

// Returns the child's pid, or a negative errno.
static pid_t start_command(char **argv, const sigset_t *mask, const struct sigaction *on_child) {
    int report[2];
    if (pipe2(report, O_CLOEXEC) < 0)
        return -errno;
    pid_t child = fork();
    int failure = errno;
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL); // the one signal that cannot be passed on
        sigaction(SIGCHLD, on_child, NULL);
        sigprocmask(SIG_SETMASK, mask, NULL);
        execvp(argv[0], argv);
        failure = errno;
        _exit(write(report[1], &failure, sizeof failure) < 0);
    }
    close(report[1]);
    if (child > 0 && read(report[0], &failure, sizeof failure) == sizeof failure) {
        waitpid(child, NULL, 0);
        child = -1;
    }
    close(report[0]);
    return child < 0 ? -failure : child;
}

static bool asks_to_end(int number) {
    return number == SIGTERM || number == SIGINT || number == SIGHUP;
}

// A job may take such a signal and go on, and crash later. SIGKILL follows where it is slow to end.
static bool is_cancellation(int status, int64_t asked_ns) {
    if (WIFSIGNALED(status) && WTERMSIG(status) != SIGKILL)
        return asks_to_end(WTERMSIG(status));
    return asked_ns && clock_ns(CLOCK_MONOTONIC) - asked_ns < MAX_ENDING_NS;
}

int child_run(char **argv, bool *was_cancelled, struct error *error) {
    sigset_t awaited;
    sigset_t mask;
    sigfillset(&awaited);
    // The shell must see us stop and go on with the job.
    static const int job_control[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT};
    for (size_t i = 0; i < sizeof job_control / sizeof *job_control; i++)
        sigdelset(&awaited, job_control[i]);
    sigprocmask(SIG_BLOCK, &awaited, &mask);
    struct sigaction on_child; // while SIGCHLD is ignored, there is no status to wait for
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child);

    struct signal_probe probe = signal_probe_start(&awaited, argv);
    pid_t child = start_command(argv, &mask, &on_child);
    int status = 0;
    int64_t asked_ns = 0;
    while (child > 0 && waitpid(child, &status, WNOHANG) != child) {
        int number = sigwaitinfo(&awaited, NULL);
        asked_ns = asks_to_end(number) ? clock_ns(CLOCK_MONOTONIC) : asked_ns;
        if (number > 0 && number != SIGCHLD &&
            !(signal_probe_got(probe, number) && getpgid(child) == getpgrp()))
            kill(child, number);
    }
    *was_cancelled = is_cancellation(status, asked_ns);
    signal_probe_stop(probe);
    return child < 0 ? error_set(error, child, "cannot run %s: %s", argv[0], strerror(-child)) : status;
}

void child_imitate_end(int wait_status) {
    if (!WIFSIGNALED(wait_status))
        exit(WEXITSTATUS(wait_status));
    int number = WTERMSIG(wait_status);
    prctl(PR_SET_DUMPABLE, 0); // our core would replace the child's
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, number);
    (void)signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &fatal, NULL);
    (void)raise(number);
    _exit(STATUS_OF_SIGNAL + number);
}

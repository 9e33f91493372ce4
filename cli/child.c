#include "child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

// How long a sender that signals processes one by one, as Slurm does, gets to reach the witness.
enum { WITNESS_PATIENCE_NS = 50 * 1000 * 1000, STATUS_OF_SIGNAL = 128 };

static const int passed_on[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGABRT};

// A signal sent to the whole job, as Ctrl-C is, reaches the child by itself, and a second would cut its
// clean-up short. Nothing in a signal says who else got it, so an idle process of ours stands by to be asked.
struct witness {
    pid_t pid;
    int socket;
};

__attribute__((noreturn)) static void be_witness(int socket, char **command) {
    // `pkill cuflame` is to reach the parent alone, so this process goes by the command's name.
    prctl(PR_SET_NAME, "signal-witness");
    if (program_invocation_name < command[0])
        memset(program_invocation_name, ' ', (size_t)(command[0] - program_invocation_name));
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (descriptor != socket)
            close(descriptor);
    for (unsigned char number; read(socket, &number, 1) == 1;) {
        sigset_t asked;
        sigemptyset(&asked);
        sigaddset(&asked, number);
        bool got_it = sigtimedwait(&asked, NULL, &(struct timespec){0, WITNESS_PATIENCE_NS}) > 0;
        send(socket, &got_it, 1, MSG_NOSIGNAL);
    }
    _exit(0);
}

static struct witness start_witness(char **command) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return (struct witness){-1, -1};
    pid_t pid = fork();
    close(ends[pid == 0 ? 0 : 1]);
    if (pid == 0)
        be_witness(ends[1], command);
    return (struct witness){pid, ends[0]};
}

static bool reached_child_too(struct witness witness, pid_t child, int signal_number) {
    unsigned char number = (unsigned char)signal_number;
    unsigned char got_it = 0;
    return send(witness.socket, &number, 1, MSG_NOSIGNAL) == 1 && read(witness.socket, &got_it, 1) == 1 &&
           got_it && getpgid(child) == getpgrp();
}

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

int child_run(char **argv, struct error *error) {
    sigset_t awaited;
    sigset_t mask;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    for (size_t i = 0; i < sizeof passed_on / sizeof *passed_on; i++)
        sigaddset(&awaited, passed_on[i]);
    sigprocmask(SIG_BLOCK, &awaited, &mask);
    struct sigaction on_child; // while SIGCHLD is ignored, there is no status to wait for
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child);

    struct witness witness = start_witness(argv);
    pid_t child = start_command(argv, &mask, &on_child);
    int status = 0;
    while (child > 0 && waitpid(child, &status, WNOHANG) != child) {
        int number = sigwaitinfo(&awaited, NULL);
        if (number > 0 && number != SIGCHLD && !reached_child_too(witness, child, number))
            kill(child, number);
    }
    if (witness.socket >= 0)
        close(witness.socket);
    if (witness.pid > 0)
        waitpid(witness.pid, NULL, 0);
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

#include "cli/launcher/signal_probe.h"

#include "base/clock.h"

#include <errno.h>
#include <poll.h>
#include <stdint.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// A sender that signals processes one by one, as Slurm does, may reach the probe process this much after the
// parent, or this much before.
enum { PATIENCE_NS = 50 * 1000 * 1000, MEMORY_MS = 400 };

static int64_t now_ms(void) {
    return clock_ns(CLOCK_MONOTONIC) / MILLISECOND;
}

static bool arrives_soon(int number) {
    sigset_t asked;
    sigemptyset(&asked);
    sigaddset(&asked, number);
    return sigtimedwait(&asked, NULL, &(struct timespec){0, PATIENCE_NS}) > 0;
}

static void answer_questions(int socket, const sigset_t *signals) {
    int64_t forgotten_ms[NSIG] = {0};
    unsigned unanswered[NSIG] = {0};
    struct pollfd sources[] = {{socket, POLLIN, 0}, {signalfd(-1, signals, SFD_NONBLOCK), POLLIN, 0}};
    while (poll(sources, 2, -1) >= 0 || errno == EINTR) {
        for (struct signalfd_siginfo got; read(sources[1].fd, &got, sizeof got) == sizeof got;) {
            unanswered[got.ssi_signo] =
                now_ms() < forgotten_ms[got.ssi_signo] ? unanswered[got.ssi_signo] + 1 : 1;
            forgotten_ms[got.ssi_signo] = now_ms() + MEMORY_MS;
        }
        unsigned char number;
        if (!sources[0].revents)
            continue;
        if (read(socket, &number, 1) != 1)
            return;
        bool got_it = (unanswered[number] && now_ms() < forgotten_ms[number]) || arrives_soon(number);
        unanswered[number] = unanswered[number] ? unanswered[number] - 1 : 0;
        send(socket, &got_it, 1, MSG_NOSIGNAL);
    }
}

__attribute__((noreturn)) static void be_probe(int socket, const sigset_t *signals, char **command) {
    // `pkill cuflame` is to reach the parent alone, so this process goes by the command's name.
    prctl(PR_SET_NAME, "signal-probe");
    if (program_invocation_name < command[0])
        memset(program_invocation_name, ' ', (size_t)(command[0] - program_invocation_name));
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (descriptor != socket)
            close(descriptor);
    answer_questions(socket, signals);
    _exit(0);
}

struct signal_probe signal_probe_start(const sigset_t *signals, char **command) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return (struct signal_probe){-1, -1};
    pid_t pid = fork();
    close(ends[pid == 0 ? 0 : 1]);
    if (pid == 0)
        be_probe(ends[1], signals, command);
    return (struct signal_probe){pid, ends[0]};
}

bool signal_probe_got(struct signal_probe probe, int signal_number) {
    unsigned char number = (unsigned char)signal_number;
    unsigned char got_it = 0;
    return send(probe.socket, &number, 1, MSG_NOSIGNAL) == 1 && read(probe.socket, &got_it, 1) == 1 && got_it;
}

void signal_probe_stop(struct signal_probe probe) {
    if (probe.socket >= 0)
        close(probe.socket);
    if (probe.pid > 0)
        waitpid(probe.pid, NULL, 0);
}

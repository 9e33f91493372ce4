#include "base/parse.h"
#include "cli/commands.h"
#include "cli/console/options.h"
#include "cli/launcher/dormant_client.h"
#include "cli/launcher/run_report.h"
#include "exporters/report/status_report.h"
#include "exporters/run_folder/budget_setting.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#define MAX_SAVE_WAIT_NS (60 * SECOND)

static const struct options options = {
    ":ho:",
    (const struct option[]){{"for", required_argument, NULL, 'f'},
                            {"output", required_argument, NULL, 'o'},
                            {"budget", required_argument, NULL, 'b'},
                            {"no-source", no_argument, NULL, 'S'},
                            OWN_OPTION,
                            {"help", no_argument, NULL, 'h'},
                            {0}},
    "usage: cuflame attach PID [--for TIME] [-o DIR]\n\n"
    "Records a process that was started with `cuflame run --dormant`, prints a summary\n"
    "to stderr, and writes DIR/report.html. `cuflame status` lists such processes.\n\n"
    "  --for TIME        how long, such as 10s or 2m (default: until Ctrl-C)\n"
    "  -o, --output DIR  where the profile goes (default: that of `run --dormant -o`, else\n"
    "                    $" ENV_OUTPUT ", else " DEFAULT_OUTPUT ")\n"
    "  --budget PERCENT  as for run\n"
    "  --no-source       leave the text of your lines out of the summary and report\n" OWN_HELP};

enum wakeup { WOKEN_BY_TIME, WOKEN_BY_SIGNAL, WOKEN_BY_PROCESS };

static enum wakeup wait_for(int socket, int signals, int64_t ns) {
    struct pollfd watched[] = {{socket, POLLIN, 0}, {signals, POLLIN, 0}};
    while (ppoll(watched, 2, &(struct timespec){ns / SECOND, ns % SECOND}, NULL) < 0 && errno == EINTR)
        continue;
    if (watched[1].revents)
        (void)!read(signals, &(struct signalfd_siginfo){0}, sizeof(struct signalfd_siginfo));
    return watched[0].revents ? WOKEN_BY_PROCESS : watched[1].revents ? WOKEN_BY_SIGNAL : WOKEN_BY_TIME;
}

// A profile says little of a process that was held up all along.
static void print_if_held_up(const struct profile *last, int64_t asked_ns) {
    struct status status;
    if (status_build(&status, last, asked_ns) == 0 && status.row_count &&
        (status.rows->state != PROCESS_WORKING || status.rows->last.launch)) {
        struct terminal terminal = terminal_of(stderr);
        (void)fputc('\n', stderr);
        (void)status_write(&terminal, &status,
                           &(struct status_request){.has_all_stacks = !status.jobs->stuck});
    }
    status_free(&status);
}

static int record(pid_t pid, struct run *run, const char *budget, int64_t length_ns) {
    sigset_t ending;
    sigemptyset(&ending);
    sigaddset(&ending, SIGINT);
    sigaddset(&ending, SIGTERM);
    sigaddset(&ending, SIGHUP);
    sigprocmask(SIG_BLOCK, &ending, NULL);
    int signals = signalfd(-1, &ending, SFD_CLOEXEC);
    struct error error;
    int socket = dormant_begin_recording(pid, run, budget, &error);
    if (socket < 0) {
        run_marks_end(run, false, false, false);
        options_fail("%s", error.text);
    }
    if (length_ns < LATEST_NS)
        error_print("recording process %d for %s", pid, text_of_long_duration(length_ns).text);
    else
        error_print("recording process %d; Ctrl-C ends that, and the process goes on", pid);
    struct profile *last = profile_new(NULL);
    if (wait_for(socket, signals, length_ns) == WOKEN_BY_PROCESS)
        error_print("the process has ended");
    else if (last)
        (void)dormant_read_status(last, pid, &error);
    int64_t asked_ns = clock_ns(CLOCK_REALTIME);
    shutdown(socket, SHUT_WR);
    if (wait_for(socket, signals, MAX_SAVE_WAIT_NS) != WOKEN_BY_PROCESS)
        error_print("the process has not made its last save, so this lacks the end");
    run_report_print(run, 0);
    if (last)
        print_if_held_up(last, asked_ns);
    profile_free(last);
    return 0;
}

int command_attach(int argc, char **argv) {
    struct run run = {.is_attached = true};
    const char *budget = NULL;
    int64_t length_ns = LATEST_NS;
    struct error error;
    for (int option; (option = options_next(argc, argv, &options)) != -1;) {
        if (option == 'f' && (length_ns = parse_duration(optarg)) <= 0)
            options_fail("--for needs a time, such as 10s or 2m, not \"%s\"", optarg);
        if (option == 'b' && budget_read(budget = optarg, &(double){0}, &error) < 0)
            options_fail("%s", error.text);
        run.folder_as_given = option == 'o' ? optarg : run.folder_as_given;
        run.hides_source = run.hides_source || option == 'S';
    }
    int64_t pid = argc - optind == 1 ? parse_count(argv[optind]) : -1;
    if (pid <= 0 || pid > INT32_MAX)
        options_fail("attach needs one process's id; `cuflame status` lists the dormant ones");
    static char own_folder[PATH_MAX];
    if (!run.folder_as_given)
        run.folder_as_given = dormant_find_folder((pid_t)pid, own_folder) ? own_folder : run_default_folder();
    // Before the folder is made.
    struct profile *reachable = profile_new(NULL);
    int result =
        reachable ? dormant_read_status(reachable, (pid_t)pid, &error) : error_from_code(&error, -ENOMEM);
    profile_free(reachable);
    if (result < 0 || run_marks_begin(&run, &error) < 0)
        options_fail("%s", error.text);
    return record((pid_t)pid, &run, budget, length_ns);
}

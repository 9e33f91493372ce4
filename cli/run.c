#include "base/parse.h"
#include "cli/commands.h"
#include "cli/console/options.h"
#include "cli/launcher/cancellation.h"
#include "cli/launcher/child.h"
#include "cli/launcher/run_report.h"
#include "collector/host/discovery/discovery.h"
#include "collector/host/discovery/dormant_socket.h"
#include "exporters/push/target.h"
#include "exporters/run_folder/budget_setting.h"
#include "exporters/run_folder/counters_setting.h"
#include "exporters/run_folder/trace_setting.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The shell's statuses for a command that cannot be run, or found.
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

static const struct options options = {
    "+:ho:",
    (const struct option[]){{"output", required_argument, NULL, 'o'},
                            {"label", required_argument, NULL, 'l'},
                            {"push", required_argument, NULL, 'p'},
                            {"push-period", required_argument, NULL, 'P'},
                            {"budget", required_argument, NULL, 'b'},
                            {"counters", no_argument, NULL, 'c'},
                            {"dormant", no_argument, NULL, 'd'},
                            {"trace", no_argument, NULL, 't'},
                            {"trace-limit", required_argument, NULL, 'T'},
                            {"mpi", no_argument, NULL, 'm'},
                            {"no-source", no_argument, NULL, 'S'},
                            OWN_OPTION,
                            {"help", no_argument, NULL, 'h'},
                            {0}},
    "usage: cuflame run [-o DIR] [--push URL] [--label KEY=VALUE]... [--trace]\n"
    "                   [--budget PERCENT] [--counters] [--mpi] [--dormant]\n"
    "                   [--] COMMAND...\n\n"
    "Runs the command, records the GPU work of it and its children, prints a summary\n"
    "to stderr, and writes DIR/report.html. The exit status is the command's.\n\n"
    "  -o, --output DIR    where profiles go (default: $" ENV_OUTPUT ", else " DEFAULT_OUTPUT ")\n"
    "  --push URL          also send deltas there: http://, https:// or unix:PATH;\n"
    "                      to Pyroscope, pyroscope+http:// or pyroscope+https://\n"
    "                      (default: $" ENV_PUSH "), with the token in $" ENV_PUSH_TOKEN "\n"
    "  --push-period TIME  how often, such as 500ms (default: $" ENV_PUSH_PERIOD ", else 1s)\n"
    "  --label KEY=VALUE   a label for everything recorded; adds to $" ENV_LABEL "\n"
    "  --budget PERCENT    where recording every launch would slow the command by\n"
    "                      more, record some and estimate (default: $" ENV_BUDGET ")\n"
    "  --counters          also estimate DRAM traffic and tensor-core activity, from\n"
    "                      bursts of hardware counters (default: $" ENV_COUNTERS ")\n"
    "  --dormant           record and write nothing until `cuflame attach` asks\n"
    "                      (default: $" ENV_DORMANT ")\n"
    "  --mpi               also time blocking MPI calls, by adding to $" ENV_PRELOAD "\n"
    "  --no-source         leave the text of your lines out of the summary and report\n"
    "  --trace             also keep single events, for `cuflame trace` and Perfetto\n"
    "                      (default: $" ENV_TRACE ")\n"
    "  --trace-limit SIZE  trace, in at most so much for each process\n"
    "                      (default: $" ENV_TRACE_LIMIT ", else " DEFAULT_TRACE_LIMIT ")\n" OWN_HELP};

static void set_variable(const char *name, const char *value) {
    if (setenv(name, value, 1) < 0)
        options_fail("cannot set %s: %m", name);
}

static void add_label(const char *label) {
    options_check_label(label);
    const char *before = getenv(ENV_LABEL);
    char *all = malloc((before ? strlen(before) : 0) + 2 * strlen(label) + 2);
    if (!all)
        options_fail("out of memory");
    char *end = before && *before ? stpcpy(stpcpy(all, before), ",") : all;
    for (; *label; label++) {
        if (*label == ',' || *label == '\\')
            *end++ = '\\';
        *end++ = *label;
    }
    *end = '\0';
    set_variable(ENV_LABEL, all);
    free(all);
}

// `limit` may be NULL.
static void ask_for_trace(const char *limit) {
    set_variable(ENV_TRACE, "1");
    if (limit)
        set_variable(ENV_TRACE_LIMIT, limit);
}

static void check_labels(void) {
    const char *text = getenv(ENV_LABEL);
    char *copy = text ? strdup(text) : NULL;
    struct label labels[MAX_USER_LABELS];
    struct error error;
    int result = copy ? run_labels_parse(copy, labels, &error) : 0;
    free(copy);
    if (result < 0)
        options_fail("%s", error.text);
}

static void check_push(void) {
    const char *url = getenv(ENV_PUSH);
    struct push_target target;
    struct error error;
    if (url && *url &&
        push_target_read(&target, url, getenv(ENV_PUSH_PERIOD), getenv(ENV_PUSH_TOKEN), &error) < 0)
        options_fail("%s", error.text);
}

static void check_budget(bool traces) {
    double budget;
    struct error error;
    if (budget_read(getenv(ENV_BUDGET), &budget, &error) < 0)
        options_fail("%s", error.text);
    if (budget > 0 && traces)
        options_fail(NO_TRACE_UNDER_BUDGET);
    int reads_counters = parse_switch(ENV_COUNTERS, getenv(ENV_COUNTERS), &error);
    if (reads_counters < 0 || (reads_counters && budget > 0))
        options_fail("%s", reads_counters < 0 ? error.text : NO_COUNTERS_UNDER_BUDGET);
}

// Another tool's library stays where it is: the user asked for that tool too, and its command comes first.
static bool inject(const char *collector, const char *command) {
    struct error error;
    if (discovery_refuse_other_tool(command, &error) < 0) {
        error_print("not recording: %s", error.text);
        return false;
    }
    const char *other = injection_of_other_tool();
    if (other) {
        error_print("not recording: another tool is loaded through " ENV_INJECTION
                    " (%s), and only one can be; unset it to record",
                    other);
        return false;
    }
    set_variable(ENV_INJECTION, collector);
    return true;
}

// Last, since some libraries, such as AddressSanitizer's, must come first.
static void preload(const char *library) {
    const char *before = getenv(ENV_PRELOAD);
    if (before && strstr(before, MPI_LIBRARY))
        return;
    char *all;
    if (asprintf(&all, "%s%s%s", before ? before : "", before && *before ? ":" : "", library) < 0)
        options_fail("out of memory");
    set_variable(ENV_PRELOAD, all);
    free(all);
}

static int status_of_failed_start(int result) {
    return result == -ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

// For `cuflame attach`. It need not exist until then.
static void pass_folder_on(const char *folder) {
    char whole[PATH_MAX];
    struct error error;
    if (run_folder_make_absolute(whole, folder, &error) < 0)
        options_fail("%s", error.text);
    set_variable(ENV_OUTPUT, whole);
}

// The command takes this process's place, and so has the pid that its starter knows. NVTX is left alone:
// libraries that find a tool there do more work.
static int run_dormant(char **command, const char *collector, const char *mpi_library) {
    if (inject(collector, command[0]) && mpi_library)
        preload(mpi_library);
    execvp(command[0], command);
    int result = -errno;
    error_print("cannot run %s: %m", command[0]);
    return status_of_failed_start(result);
}

int command_run(int argc, char **argv) {
    struct run run = {.folder_as_given = run_default_folder()};
    bool names_folder = false;
    for (int option; (option = options_next(argc, argv, &options)) != -1;) {
        names_folder = names_folder || option == 'o';
        if (option == 'o')
            run.folder_as_given = optarg;
        else if (option == 'l')
            add_label(optarg);
        else if (option == 'b')
            set_variable(ENV_BUDGET, optarg);
        else if (option == 'c')
            set_variable(ENV_COUNTERS, "1");
        else if (option == 'd')
            set_variable(ENV_DORMANT, "1");
        else if (option == 'S')
            run.hides_source = true;
        else if (option == 'm')
            run.times_mpi = true;
        else if (option == 't' || option == 'T')
            ask_for_trace(option == 'T' ? optarg : NULL);
        else
            set_variable(option == 'p' ? ENV_PUSH : ENV_PUSH_PERIOD, optarg);
    }
    if (optind == argc)
        options_fail("no command to run; try: cuflame run -- python train.py");
    check_labels();
    check_push();
    struct error error;
    int64_t trace_limit = trace_limit_read(&error);
    run.traces = trace_limit > 0;
    check_budget(run.traces);
    char collector[PATH_MAX];
    char mpi_library[PATH_MAX];
    if (trace_limit < 0 || discovery_find_collector(collector, &error) < 0 ||
        (run.times_mpi && discovery_find_mpi_library(mpi_library, &error) < 0))
        options_fail("%s", error.text);
    int is_dormant = parse_switch(ENV_DORMANT, getenv(ENV_DORMANT), &error);
    if (is_dormant > 0 && names_folder)
        pass_folder_on(run.folder_as_given);
    if (is_dormant > 0)
        return run_dormant(argv + optind, collector, run.times_mpi ? mpi_library : NULL);
    if (is_dormant < 0 || run_marks_begin(&run, &error) < 0)
        options_fail("%s", error.text);
    set_variable(ENV_OUTPUT, run.folder);
    set_variable(ENV_RUN, run.id);
    bool injected = inject(collector, argv[optind]);
    if (injected && !getenv(ENV_NVTX_INJECTION))
        set_variable(ENV_NVTX_INJECTION, collector);
    if (injected && run.times_mpi)
        preload(mpi_library);

    bool was_cancelled = false;
    int status = child_run(argv + optind, &was_cancelled, &error);
    (void)signal(SIGPIPE, SIG_IGN); // a closed stderr must not change the exit status
    if (status < 0)
        error_print("%s", error.text);
    if (status >= 0 && injected && was_cancelled)
        cancellation_report(&run);
    if (status >= 0 && injected)
        run_report_print(&run, status);
    else
        run_marks_end(&run, false, false, false);
    if (status < 0)
        return status_of_failed_start(status);
    child_imitate_end(status);
}

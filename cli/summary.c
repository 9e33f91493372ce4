#include "cli/commands.h"
#include "cli/console/options.h"
#include "cli/console/terminal.h"
#include "cli/inputs/filter.h"
#include "cli/inputs/inputs.h"
#include "exporters/report/report.h"

static const struct options options = {
    ":h",
    (const struct option[]){{"all", no_argument, NULL, 'a'},
                            {"json", no_argument, NULL, 'j'},
                            {"histogram", no_argument, NULL, 'H'},
                            {"top", required_argument, NULL, 't'},
                            {"group-by", required_argument, NULL, 'g'},
                            {"no-source", no_argument, NULL, 'S'},
                            PHASE_OPTION,
                            FILTER_OPTIONS,
                            TIME_OPTIONS,
                            OWN_OPTION,
                            {"help", no_argument, NULL, 'h'},
                            {0}},
    "usage: cuflame summary INPUT... [--all] [--phase steady|all] [--json]\n\n"
    "Shows the job's steps, what to change first, and the top lines and kernels.\n" INPUTS_HELP "\n"
    "  --all           every table: also copies, host calls, idle time, allocations\n"
    "                  and ranges. The next three options imply it\n"
    "  --top N         rows in each table (default 10)\n"
    "  --group-by KEY  tables for each value of this label, such as task or gpu\n"
    "  --histogram     also draw the durations of kernels, copies, calls and ranges\n"
    "  --phase steady  tables without start-up, compilation, pauses and teardown\n"
    "          all     with them (the default only for --json)\n"
    "  --no-source     leave out the text of your lines\n"
    "  --json          every row, for programs\n" FILTER_HELP TIME_HELP OWN_HELP};

int command_summary(int argc, char **argv) {
    struct steps steps;
    struct report_request request = {REPORT_BRIEF, .top = DEFAULT_TOP, .reads_source = true, .steps = &steps,
                                     .more =
                                         "--all has every table, and --phase all adds what was set aside."};
    bool json = false;
    bool histogram = false;
    struct filter filter = {0};
    for (int option; (option = options_next(argc, argv, &options)) != -1;) {
        if (filter_take_option(&filter, option, optarg))
            continue;
        json = json || option == 'j';
        histogram = histogram || option == 'H';
        request.reads_source = request.reads_source && option != 'S';
        request.form = option == 'S' ? request.form : REPORT_TABLES;
        request.group_key = option == 'g' ? optarg : request.group_key;
        request.top = option == 't' ? options_read_top(optarg) : request.top;
    }
    if (json && histogram)
        options_fail("--histogram draws for a person; for a program, `export --format json` has the bins");
    request.form = json ? REPORT_JSON : histogram ? REPORT_HISTOGRAMS : request.form;
    request.top = request.form == REPORT_BRIEF ? BRIEF_LINES : request.top;
    request.phase = filter.phase;
    struct profile *profile =
        filter_load(&filter, argv + optind, (size_t)(argc - optind), VIEW_DEFAULT, request.group_key, &steps);
    if (!profile)
        return EXIT_TROUBLE;
    struct terminal terminal = terminal_of(stdout);
    int result = report_write(&terminal, profile, &request);
    profile_free(profile);
    if (result < 0)
        error_print("out of memory");
    return terminal_finish(result < 0 ? EXIT_TROUBLE : 0);
}

#include "cli/commands.h"
#include "cli/console/options.h"
#include "cli/console/terminal.h"
#include "cli/inputs/filter.h"
#include "cli/inputs/inputs.h"
#include "exporters/report/report.h"

static const struct options options = {
    ":h",
    (const struct option[]){{"json", no_argument, NULL, 'j'},
                            {"histogram", no_argument, NULL, 'H'},
                            {"top", required_argument, NULL, 't'},
                            {"group-by", required_argument, NULL, 'g'},
                            FILTER_OPTIONS,
                            TIME_OPTIONS,
                            {"help", no_argument, NULL, 'h'},
                            {0}},
    "usage: cuflame summary INPUT... [--top N] [--group-by KEY] [--histogram] [--json]\n\n"
    "Shows what slows the job, how busy each GPU was, and the top lines, kernels,\n"
    "copies, host calls, gaps, allocations and ranges.\n" INPUTS_HELP "\n"
    "  --top N         rows in each table (default 10)\n"
    "  --group-by KEY  tables for each value of this label, such as task or gpu\n"
    "  --histogram     also draw the durations of kernels, copies, calls and ranges\n"
    "  --json          every row, for programs\n" FILTER_HELP TIME_HELP};

int command_summary(int argc, char **argv) {
    bool json = false;
    bool histogram = false;
    size_t top = DEFAULT_TOP;
    const char *group_key = NULL;
    struct filter filter = {0};
    for (int option; (option = options_next(argc, argv, &options)) != -1;) {
        if (option == 'j')
            json = true;
        else if (option == 'H')
            histogram = true;
        else if (option == 'g')
            group_key = optarg;
        else if (!filter_take_option(&filter, option, optarg))
            top = options_read_top(optarg);
    }
    if (json && histogram)
        options_fail("--histogram draws for a person; for a program, `export --format json` has the bins");
    struct profile *profile =
        filter_load(&filter, argv + optind, (size_t)(argc - optind), VIEW_DEFAULT, group_key);
    if (!profile)
        return EXIT_TROUBLE;
    struct terminal terminal = terminal_of(stdout);
    struct summary summary;
    int result = summary_build(&summary, profile, DEFAULT_METRIC, group_key);
    if (result == 0)
        result = json ? report_write_json(stdout, profile, &summary)
                      : report_print(&terminal, profile, &summary, top, top);
    if (result == 0 && histogram)
        report_print_histograms(&terminal, &summary, top);
    summary_free(&summary);
    profile_free(profile);
    if (result < 0)
        error_print("out of memory");
    return terminal_finish(result < 0 ? EXIT_TROUBLE : 0);
}

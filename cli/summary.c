#include "commands.h"
#include "inputs.h"
#include "options.h"
#include "report.h"
#include "terminal.h"

#include <stdlib.h>

enum { DEFAULT_TOP = 10 };

static const struct options options = {
    ":h",
    (const struct option[]){{"json", no_argument, NULL, 'j'},
                            {"top", required_argument, NULL, 't'},
                            {"help", no_argument, NULL, 'h'},
                            {0}},
    "usage: cuflame summary INPUT... [--top N] [--json]\n\n"
    "Shows how busy each GPU was, and the top lines, kernels and copies.\n" INPUTS_HELP "\n"
    "  --top N   rows in each table (default 10)\n"
    "  --json    every row, for programs\n"};

static size_t read_top(const char *text) {
    char *rest;
    long top = strtol(text, &rest, 10);
    if (*rest || top < 1)
        options_fail("--top needs a whole number above 0, not \"%s\"", text);
    return (size_t)top;
}

int command_summary(int argc, char **argv) {
    bool json = false;
    size_t top = DEFAULT_TOP;
    for (int option; (option = options_next(argc, argv, &options)) != -1;) {
        if (option == 'j')
            json = true;
        else
            top = read_top(optarg);
    }
    struct profile *profile = inputs_load(argv + optind, (size_t)(argc - optind));
    if (!profile)
        return EXIT_TROUBLE;
    struct terminal terminal = terminal_of(stdout);
    struct summary summary;
    int result = summary_build(&summary, profile);
    if (result == 0)
        result = json ? report_write_json(stdout, profile, &summary)
                      : report_print(&terminal, profile, &summary, top);
    summary_free(&summary);
    profile_free(profile);
    if (result < 0)
        error_print("out of memory");
    return terminal_finish(result < 0 ? EXIT_TROUBLE : 0);
}

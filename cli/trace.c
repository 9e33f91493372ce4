#include "cli/commands.h"
#include "cli/console/options.h"
#include "cli/console/terminal.h"
#include "cli/inputs/filter.h"
#include "cli/inputs/trace_inputs.h"
#include "exporters/trace/gaps.h"
#include "exporters/trace/listing/listing.h"

#include <unistd.h>

static const struct options options = {
    ":h",
    (const struct option[]){{"json", no_argument, NULL, 'j'},
                            {"top", required_argument, NULL, 't'},
                            FILTER_OPTIONS,
                            TIME_OPTIONS,
                            OWN_OPTION,
                            {"help", no_argument, NULL, 'h'},
                            {0}},
    "usage: cuflame trace INPUT... [--top N] [--json]\n\n"
    "Lists the kernels, copies, host calls and NVTX ranges that `cuflame run --trace`\n"
    "kept, in order, and marks the slowest. Into a pipe or a file, every column shows.\n"
    "For the GPU's work alone, add --match '[GPU]'.\n" TRACE_INPUTS_HELP "\n"
    "  --top N  only the N slowest operations, and the N slowest calls\n"
    "  --json   exact numbers, for programs\n" FILTER_HELP TIME_HELP OWN_HELP};

int command_trace(int argc, char **argv) {
    bool json = false;
    size_t top = 0;
    struct filter filter = {0};
    for (int option; (option = options_next(argc, argv, &options)) != -1;) {
        if (option == 'j')
            json = true;
        else if (!filter_take_option(&filter, option, optarg))
            top = options_read_top(optarg);
    }
    struct trace *trace = filter_load_trace(&filter, argv + optind, (size_t)(argc - optind), VIEW_DEFAULT);
    if (!trace)
        return EXIT_TROUBLE;
    struct terminal terminal = terminal_of(stdout);
    // A shell may export COLUMNS, which says nothing about a pipe.
    if (!isatty(STDOUT_FILENO))
        terminal.width = ENDLESS_WIDTH;
    int result = trace_mark_slowest(trace, top);
    if (result == 0)
        result = json ? trace_write_json(stdout, trace) : trace_print(&terminal, trace);
    if (result < 0)
        error_print("out of memory");
    else if (!json)
        trace_gaps_print(&terminal, trace);
    trace_free(trace);
    return terminal_finish(result < 0 ? EXIT_TROUBLE : 0);
}

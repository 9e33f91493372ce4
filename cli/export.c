#include "export.h"
#include "commands.h"
#include "inputs.h"
#include "options.h"
#include "report.h"
#include "terminal.h"

#include <errno.h>
#include <string.h>

static const struct options options = {
    ":ho:",
    (const struct option[]){{"format", required_argument, NULL, 'f'},
                            {"metric", required_argument, NULL, 'm'},
                            {"frames", required_argument, NULL, 'F'},
                            {"output", required_argument, NULL, 'o'},
                            {"help", no_argument, NULL, 'h'},
                            {0}},
    "usage: cuflame export INPUT... [--format F] [--metric M] [--frames F] [-o FILE]\n\n" INPUTS_HELP "\n"
    "  --format folded   a line for each stack, for flamegraph.pl (the default)\n"
    "           json     one profile, with every metric and frame (the default for\n"
    "                    a FILE that ends in .json)\n"
    "  --metric gpu-time nanoseconds on the GPU (the default)\n"
    "           count    kernels, copies and memsets\n"
    "           bytes    bytes copied or set\n"
    "  --frames default  your code, and the library frames that name the operation\n"
    "           python   every Python frame\n"
    "           native   every native frame\n"
    "           all      both, with full C++ names\n"
    "  -o, --output FILE write there instead of to stdout\n"};

static struct export_words read_words(int argc, char **argv) {
    struct export_words words = {0};
    for (int option; (option = options_next(argc, argv, &options)) != -1;) {
        if (option == 'f')
            words.format = optarg;
        else if (option == 'm')
            words.metric = optarg;
        else if (option == 'F')
            words.frames = optarg;
        else
            words.path = strcmp(optarg, "-") == 0 ? NULL : optarg;
    }
    return words;
}

static int check_metric(const struct profile *profile, const struct export_request *request,
                        struct error *error) {
    if (profile_has_metric(profile, request->metric) || request->format != EXPORT_FOLDED)
        return 0;
    const char *name = metric_infos[request->metric].name;
    if (summary_default_metric(profile) == METRIC_FOLDED)
        return error_set(error, -EINVAL,
                         "the input has no %s: folded counts have no known unit, so leave out --metric",
                         name);
    error_print("the input has no %s, so the output is empty", name);
    return 0;
}

static int print_losses(const struct profile *profile, struct error *error) {
    struct terminal terminal = terminal_of(stderr);
    struct summary summary;
    int result = summary_build(&summary, profile);
    if (result == 0)
        report_print_losses(&terminal, profile, &summary);
    summary_free(&summary);
    return error_from_profile(error, result);
}

int command_export(int argc, char **argv) {
    struct export_words words = read_words(argc, argv);
    struct export_request request;
    struct error error;
    if (export_request_read(&request, &words, &error) < 0)
        options_fail("%s", error.text);
    struct profile *profile = inputs_load(argv + optind, (size_t)(argc - optind));
    if (!profile)
        return EXIT_TROUBLE;
    if (request.metric == METRICS)
        request.metric = summary_default_metric(profile);
    int result = check_metric(profile, &request, &error);
    if (result == 0)
        result = words.path ? export_to_path(words.path, profile, &request, &error)
                            : error_from_profile(&error, export_write(stdout, profile, &request));
    if (result == 0)
        result = print_losses(profile, &error);
    if (result < 0)
        error_print("%s", error.text);
    profile_free(profile);
    return terminal_finish(result < 0 ? EXIT_TROUBLE : 0);
}

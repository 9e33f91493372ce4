#include "commands.h"
#include "files.h"
#include "folded.h"
#include "inputs.h"
#include "options.h"
#include "profile_json.h"
#include "report.h"
#include "terminal.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum format { FORMAT_FOLDED, FORMAT_JSON, FORMATS };
enum { RECORDED_METRICS = METRIC_BYTES + 1 };

static const char *const format_names[FORMATS] = {"folded", "json"};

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

struct request {
    enum format format; // FORMATS if not given
    enum metric metric; // METRICS if not given
    enum view_kind frames;
    const char *output;
};

static struct request read_request(int argc, char **argv) {
    const char *metric_names[RECORDED_METRICS];
    for (int metric = 0; metric < RECORDED_METRICS; metric++)
        metric_names[metric] = metric_infos[metric].name;
    struct request request = {FORMATS, METRICS, VIEW_DEFAULT, NULL};
    for (int option; (option = options_next(argc, argv, &options)) != -1;) {
        if (option == 'f')
            request.format = (enum format)options_choose("format", optarg, format_names, FORMATS);
        else if (option == 'm')
            request.metric = (enum metric)options_choose("metric", optarg, metric_names, RECORDED_METRICS);
        else if (option == 'F')
            request.frames =
                (enum view_kind)options_choose("kind of frames", optarg, view_kind_names, VIEW_KINDS);
        else
            request.output = strcmp(optarg, "-") == 0 ? NULL : optarg;
    }
    const char *suffix = request.output ? strrchr(request.output, '.') : NULL;
    if (request.format == FORMATS && suffix &&
        (strcasecmp(suffix, ".svg") == 0 || strcasecmp(suffix, ".html") == 0))
        options_fail("export draws no %s; use: cuflame export INPUT | flamegraph.pl > gpu.svg", suffix);
    if (request.format == FORMATS)
        request.format = suffix && strcasecmp(suffix, ".json") == 0 ? FORMAT_JSON : FORMAT_FOLDED;
    return request;
}

static int check_metric(const struct profile *profile, const struct request *request, struct error *error) {
    if (profile_has_metric(profile, request->metric) || request->format != FORMAT_FOLDED)
        return 0;
    const char *name = metric_infos[request->metric].name;
    if (summary_default_metric(profile) == METRIC_FOLDED)
        return error_set(error, -EINVAL,
                         "the input has no %s: folded counts have no known unit, so leave out --metric",
                         name);
    error_print("the input has no %s, so the output is empty", name);
    return 0;
}

static int render(FILE *out, const struct profile *profile, const struct request *request,
                  struct error *error) {
    return error_from_profile(error, request->format == FORMAT_JSON
                                         ? profile_json_write(out, profile)
                                         : folded_write(out, profile, request->metric, request->frames));
}

// A device, a pipe or a link is written through. Any other file is replaced whole or not at all.
static int render_to_file(const struct profile *profile, const struct request *request, struct error *error) {
    struct stat status;
    bool through = lstat(request->output, &status) == 0 && !S_ISREG(status.st_mode);
    char *data = NULL;
    size_t size = 0;
    FILE *out = through ? fopen(request->output, "we") : open_memstream(&data, &size);
    if (!out)
        return error_set(error, -errno, "cannot write %s: %m", request->output);
    int result = render(out, profile, request, error);
    bool failed = ferror(out);
    if ((fclose(out) != 0 || failed) && result == 0)
        result = error_set(error, -EIO, "cannot write %s: %m", request->output);
    if (result == 0 && !through)
        result = file_replace(request->output, data, size, error);
    free(data);
    return result;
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
    struct request request = read_request(argc, argv);
    struct profile *profile = inputs_load(argv + optind, (size_t)(argc - optind));
    if (!profile)
        return EXIT_TROUBLE;
    if (request.metric == METRICS)
        request.metric = summary_default_metric(profile);
    struct error error;
    int result = check_metric(profile, &request, &error);
    if (result == 0)
        result = request.output ? render_to_file(profile, &request, &error)
                                : render(stdout, profile, &request, &error);
    if (result == 0)
        result = print_losses(profile, &error);
    if (result < 0)
        error_print("%s", error.text);
    profile_free(profile);
    return terminal_finish(result < 0 ? EXIT_TROUBLE : 0);
}

#include "exporters/formats/export.h"
#include "cli/commands.h"
#include "cli/console/options.h"
#include "cli/console/terminal.h"
#include "cli/inputs/filter.h"
#include "cli/inputs/inputs.h"
#include "exporters/report/estimate.h"
#include "exporters/report/losses.h"
#include "exporters/trace/gaps.h"
#include "stackmerge/model/coverage.h"

#include <errno.h>
#include <unistd.h>

static const struct options options = {
    ":ho:",
    (const struct option[]){{"format", required_argument, NULL, 'f'},
                            {"metric", required_argument, NULL, 'm'},
                            {"frames", required_argument, NULL, 'F'},
                            {"group-by", required_argument, NULL, 'g'},
                            {"output", required_argument, NULL, 'o'},
                            {"no-source", no_argument, NULL, 'S'},
                            PHASE_OPTION,
                            FILTER_OPTIONS,
                            TIME_OPTIONS,
                            OWN_OPTION,
                            {"help", no_argument, NULL, 'h'},
                            {0}},
    "usage: cuflame export INPUT... [--format F] [--metric M] [--frames F] [-o FILE]\n\n" INPUTS_HELP "\n"
    "  --format folded     a line for each stack, for flamegraph.pl (the default)\n"
    "           html       the viewer, as one file that works offline (.html)\n"
    "           pprof      for `go tool pprof`, with every metric and label (.pb.gz)\n"
    "           speedscope for speedscope (.speedscope.json)\n"
    "           perfetto   a timeline, from the traces of `run --trace` (.pftrace)\n"
    "           json       one profile, with every metric and frame (.json)\n"
    "  --metric gpu-time   nanoseconds on the GPU (the default)\n"
    "           count      kernels, copies and memsets\n"
    "           bytes      bytes copied or set\n"
    "           host-time  nanoseconds in CUDA calls, and with run --mpi in MPI's\n"
    "           idle       nanoseconds that the GPU was idle\n"
    "           alloc      bytes of device memory allocated\n"
    "           live       of those, what is still held\n"
    "           peak       what was held when the most was\n"
    "           oom        what was held at the latest out-of-memory error\n"
    "           reserved   what is held from the driver, a pool's free part too\n"
    "           message-bytes, bus-bytes  of NCCL's collectives\n"
    "  --frames default    your code, and the library frames that name the operation\n"
    "           python     every Python frame\n"
    "           native     every native frame\n"
    "           all        both, with full C++ names\n"
    "           modules    a model's modules, with repeated layers folded\n"
    "  --group-by KEY      keep the values of this label apart, such as task or gpu\n"
    "  --phase steady      leave out start-up, compilation, pauses and teardown. A\n"
    "                      page holds them anyway, and with `all` opens on them\n"
    "  --no-source         leave the text of your lines out of a page\n"
    "  -o, --output FILE   write there instead of to stdout, in the format that its\n"
    "                      name ends in, and gzipped if .gz follows\n" FILTER_HELP TIME_HELP OWN_HELP};

static int check_metric(const struct profile *profile, const struct export_request *request,
                        struct error *error) {
    enum metric metric = request->page.reading.metric;
    if (metric == DEFAULT_METRIC || profile_has_metric(profile, metric) || request->format == EXPORT_JSON)
        return 0;
    const char *name = metric_infos[metric].name;
    if (summary_default_metric(profile) == METRIC_FOLDED)
        return error_set(error, -EINVAL,
                         "the input has no %s: folded counts have no known unit, so leave out --metric",
                         name);
    if (request->format == EXPORT_FOLDED)
        error_print("the input has no %s, so the output is empty", name);
    return 0;
}

static int export_trace(const struct export_words *words, struct export_request request,
                        const struct filter *filter, char *const *paths, size_t count) {
    if (words->metric || words->group_key)
        options_fail("a timeline has single events, so --metric and --group-by do not apply");
    if (filter->phase == PHASE_CHOICE_STEADY)
        options_fail("a timeline has no phases; choose its part with --from and --to");
    struct trace *trace = filter_load_trace(filter, paths, count, request.page.reading.frames);
    if (!trace)
        return EXIT_TROUBLE;
    request.trace = trace;
    struct error error;
    int result = words->path ? export_to_path(words->path, NULL, &request, &error)
                             : error_from_code(&error, export_write(stdout, NULL, &request));
    struct terminal terminal = terminal_of(stderr);
    if (result == 0)
        trace_gaps_print(&terminal, trace);
    else
        error_print("%s", error.text);
    trace_free(trace);
    return terminal_finish(result < 0 ? EXIT_TROUBLE : 0);
}

int command_export(int argc, char **argv) {
    struct export_words words = {.reads_source = true};
    struct filter filter = {0};
    for (int option; (option = options_next(argc, argv, &options)) != -1;)
        if (!filter_take_option(&filter, option, optarg))
            options_take_export_word(&words, option, optarg);
    struct export_request request;
    struct error error;
    if (export_request_read(&request, &words, &error) < 0)
        options_fail("%s", error.text);
    if (export_formats[request.format].is_binary && !words.path && isatty(STDOUT_FILENO))
        options_fail("%s is not text; name a file with -o, or redirect the output", words.format);
    if (request.format == EXPORT_PERFETTO)
        return export_trace(&words, request, &filter, argv + optind, (size_t)(argc - optind));
    struct reading *reading = &request.page.reading;
    struct steps steps;
    bool needs_phases = request.format == EXPORT_HTML || filter.phase == PHASE_CHOICE_STEADY;
    request.page.phase = filter.phase;
    request.page.steps = needs_phases ? &steps : NULL;
    struct profile *profile = filter_load(&filter, argv + optind, (size_t)(argc - optind), reading->frames,
                                          reading->group_key, needs_phases ? &steps : NULL);
    if (!profile)
        return EXIT_TROUBLE;
    char notes[FILTER_DESCRIPTION_SIZE];
    request.page.notes = filter_describe(&filter, notes);
    int result = export_request_find_metric(&request, profile, &error);
    if (reading->metric == DEFAULT_METRIC && !filter_is_set(&filter))
        reading->metric = summary_default_metric(profile);
    if (result == 0)
        result = check_metric(profile, &request, &error);
    if (result == 0)
        result = words.path ? export_to_path(words.path, profile, &request, &error)
                            : error_from_code(&error, export_write(stdout, profile, &request));
    struct terminal terminal = terminal_of(stderr);
    // The other formats hold more than the one metric.
    if (result == 0 && (request.format != EXPORT_FOLDED || coverage_affects(reading->metric)))
        estimate_print(&terminal, profile_coverage(profile), NULL);
    if (result == 0)
        losses_print(&terminal, profile, NULL, false);
    else
        error_print("%s", error.text);
    profile_free(profile);
    return terminal_finish(result < 0 ? EXIT_TROUBLE : 0);
}

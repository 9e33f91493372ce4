#include "base/files.h"
#include "base/parse.h"
#include "cli/commands.h"
#include "cli/console/options.h"
#include "cli/console/terminal.h"
#include "cli/inputs/filter.h"
#include "cli/inputs/run_marks.h"
#include "exporters/formats/export.h"
#include "exporters/report/diff_text.h"
#include "exporters/report/estimate.h"
#include "exporters/report/losses.h"
#include "exporters/report/value_text.h"
#include "stackmerge/analysis/diff/missing_work.h"
#include "stackmerge/analysis/ranks/job_runs.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_GREW = 1 };

static const struct options options = {
    ":ho:",
    (const struct option[]){{"fail-above", required_argument, NULL, 'a'},
                            {"format", required_argument, NULL, 'f'},
                            {"metric", required_argument, NULL, 'm'},
                            {"frames", required_argument, NULL, 'F'},
                            {"output", required_argument, NULL, 'o'},
                            {"top", required_argument, NULL, 't'},
                            {"per-step", no_argument, NULL, 's'},
                            PHASE_OPTION,
                            FILTER_OPTIONS,
                            TIME_OPTIONS,
                            OWN_OPTION,
                            {"help", no_argument, NULL, 'h'},
                            {0}},
    "usage: cuflame diff BEFORE AFTER [--per-step] [--fail-above PERCENT] [-o FILE]\n\n"
    "Shows how a step changed, and which findings, lines, modules, kernels, calls and\n"
    "gaps changed most. Lines that only moved still match. Each side is a run's\n"
    "folder, a saved profile or a folded file.\n\n"
    "  --fail-above PERCENT  exit with 1 if the total grew by more; errors give 2, as\n"
    "                        does missing work that could change the answer\n"
    "  --per-step            compare one steady step. --fail-above then judges its\n"
    "                        time, or with --metric or a pattern, that part of it\n"
    "  --phase steady        leave out start-up, compilation, pauses and teardown\n"
    "  -o, --output FILE     also write there: for .html a red and blue flame graph,\n"
    "                        and folded text for a suffix that names no format;\n"
    "                        gzipped if .gz follows\n"
    "  --format html|folded  the same, whatever the name; without a FILE it replaces\n"
    "                        the tables. Folded text has two counts, for flamegraph.pl\n"
    "  --metric M            gpu-time (the default), count, bytes, host-time, idle,\n"
    "                        alloc, live, peak or reserved\n"
    "  --frames F            default, python, native, all or modules, as for export\n"
    "  --top N               rows in each table (default 10)\n" FILTER_HELP TIME_HELP OWN_HELP};

struct comparison {
    struct export_words words;
    struct export_request request;
    struct filter filter;
    size_t top;
    struct steps steps[DIFF_SIDES];
    bool is_per_step;
    bool has_limit;
    double limit_percent;
};

static double read_percent(const char *text) {
    double percent = parse_percent(text);
    if (percent < 0)
        options_fail("--fail-above needs a percentage of 0 or more, such as 5 or 2.5, not \"%s\"", text);
    return percent;
}

static void read_options(struct comparison *comparison, int argc, char **argv) {
    struct export_words *words = &comparison->words;
    for (int option; (option = options_next(argc, argv, &options)) != -1;) {
        if (option == 'a') {
            comparison->has_limit = true;
            comparison->limit_percent = read_percent(optarg);
        } else if (option == 's') {
            comparison->is_per_step = true;
        } else if (option == 't') {
            comparison->top = options_read_top(optarg);
        } else if (!filter_take_option(&comparison->filter, option, optarg)) {
            options_take_export_word(words, option, optarg);
        }
    }
    if (argc - optind != 2)
        options_fail("diff needs two inputs, BEFORE and AFTER, not %d; see cuflame diff --help",
                     argc - optind);
    if (strcmp(argv[optind], "-") == 0 && strcmp(argv[optind + 1], "-") == 0)
        options_fail("only one of the two inputs can be stdin");
    if (comparison->is_per_step && comparison->filter.phase == PHASE_CHOICE_ALL)
        options_fail("--per-step compares the steady phase, so it cannot go with --phase all");
    if (comparison->is_per_step && (words->path || words->format))
        options_fail("a flame graph shows totals, so it cannot go with --per-step; try --phase steady");
    struct error error;
    if ((words->format &&
         parse_choice("format", words->format, (const char *const[]){"folded", "html"}, 2, &error) < 0) ||
        export_request_read(&comparison->request, words, &error) < 0 ||
        export_request_find_metric(&comparison->request, NULL, &error) < 0)
        options_fail("%s", error.text);
    if (comparison->is_per_step && comparison->request.page.reading.metric == METRIC_PEAK)
        options_fail("a peak is that of the whole run, so it cannot go with --per-step");
    if (comparison->request.format != EXPORT_FOLDED && comparison->request.format != EXPORT_HTML)
        options_fail("diff writes HTML or folded text, which the name %s does not fit", words->path);
}

static int check_units(struct profile *const *sides, enum metric metric, struct error *error) {
    for (enum diff_side side = 0; side < DIFF_SIDES; side++)
        if ((profile_sizes(sides[side]).samples || profile_has_metric(sides[side], METRIC_FOLDED)) &&
            profile_has_metric(sides[side], METRIC_FOLDED) != (metric == METRIC_FOLDED))
            return error_set(error, -EINVAL,
                             "folded counts have no known unit, so they compare only with folded counts, and "
                             "without --metric");
    return 0;
}

// What one side did not record would read as gone, or as new.
static int check_recorded(const struct comparison *comparison, struct profile *const *sides,
                          struct error *error) {
    enum metric metric = comparison->request.page.reading.metric;
    for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
        const char *name = comparison->request.page.side_names[side];
        if (filter_check_ranges(&comparison->filter, sides[side], error) < 0)
            return error_set(error, -EINVAL, "%s: %s", name, error->text);
        if (comparison->is_per_step && !comparison->steps[side].count)
            return error_set(error, -EINVAL, "--per-step cannot compare: no repeating step was found in %s",
                             name);
        if (metric_infos[metric].subject != SUBJECT_WORK && profile_sizes(sides[side]).samples &&
            !profile_has_calls_or_gaps(sides[side]))
            return error_set(error, -EINVAL, "%s holds only the GPU's work, so it has no %s to compare", name,
                             metric_infos[metric].name);
        if ((metric == METRIC_PEAK || metric == METRIC_RESERVED) &&
            profile_has_metric(sides[side], METRIC_ALLOC) &&
            !profile_has_metric(sides[side], METRIC_RESERVED))
            return error_set(error, -EINVAL,
                             "%s is from a cuflame that did not record --metric %s; record it again", name,
                             metric_infos[metric].name);
    }
    if (metric_is_of_memory(metric) && metric != METRIC_RESERVED &&
        missing_memory_is_unlike((const struct profile *const *)sides))
        return error_set(
            error, -EINVAL,
            "one side has each block of a pool, and the other only the pool's growth; record both with "
            "this cuflame and the same CUFLAME_HOOKS");
    return 0;
}

// A guard must not pass because nothing was recorded, or because its pattern has gone stale.
static int check_guarded(const struct comparison *comparison, const struct diff *diff, struct error *error) {
    for (enum diff_side side = 0; side < DIFF_SIDES; side++)
        if (!profile_sizes(diff->sides[side]).samples)
            return error_set(error, -EINVAL, "%s has no GPU work to compare",
                             comparison->request.page.side_names[side]);
    for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
        const char *name = comparison->request.page.side_names[side];
        if (input_is_folder(name) && job_runs_are_unrelated(diff->sides[side]))
            return error_set(
                error, -EINVAL,
                "--fail-above cannot judge: %s holds runs that overlap in time and are not the ranks "
                "of one job; give each a folder, or choose one with --label",
                name);
    }
    if (!diff->totals[DIFF_BEFORE] && !diff->totals[DIFF_AFTER])
        return error_set(error, -EINVAL,
                         "there is no GPU work to compare: what is chosen has no %s on either side",
                         metric_infos[diff->summary.metric].name);
    return 0;
}

static int show(const struct comparison *comparison, const struct diff *diff, struct error *error) {
    const struct export_words *words = &comparison->words;
    struct export_request request = comparison->request;
    char notes[FILTER_DESCRIPTION_SIZE];
    request.page.notes = filter_describe(&comparison->filter, notes);
    request.page.diff = diff;
    bool has_tables = words->path || !words->format;
    struct terminal terminal = terminal_of(has_tables ? stdout : stderr);
    int result = words->path ? export_to_path(words->path, diff->both, &request, error) : 0;
    if (result == 0)
        result = error_from_code(error, has_tables ? diff_text_print(&terminal, diff, comparison->top)
                                                   : export_write(stdout, diff->both, &request));
    if (result == 0 && !has_tables)
        diff_text_print_estimates(&terminal, diff);
    for (enum diff_side side = 0; side < DIFF_SIDES && result == 0; side++)
        losses_print(&terminal, diff->sides[side], diff_side_names[side], has_tables);
    return result;
}

// The slack is for the rounding of a percentage such as 0.1, so that growing by just that much passes.
static bool passes(const struct comparison *comparison, long double before, long double after) {
    return 100 * (after - before) <= comparison->limit_percent * (1 + 1e-15L) * before;
}

static bool judges_step_time(const struct comparison *comparison) {
    return comparison->is_per_step && !comparison->words.metric && !comparison->filter.pattern_count;
}

static int64_t judged(const struct comparison *comparison, const struct diff *diff, enum diff_side side) {
    return judges_step_time(comparison) ? diff->steps[side].median_ns : diff->totals[side];
}

static int64_t judged_margin(const struct comparison *comparison, const struct diff *diff) {
    int64_t of_steps[DIFF_SIDES] = {diff->steps[DIFF_BEFORE].margin_ns, diff->steps[DIFF_AFTER].margin_ns};
    return diff_margin(judges_step_time(comparison) ? of_steps : diff->margins);
}

// Returns whether the verdict is the same wherever the true totals lie, and else says why not.
static bool is_certain(const struct comparison *comparison, const struct diff *diff) {
    const struct filter *filter = &comparison->filter;
    struct chosen_by by = {filter->label_count > 0, filter->pattern_count > 0, false};
    for (size_t i = 0; i < filter->pattern_count; i++)
        by.ranges = by.ranges || filter->patterns[i].is_range;
    // Two runs that both pause leave that part out on purpose.
    bool counts_pauses =
        !profile_paused_ns(diff->sides[DIFF_BEFORE]) || !profile_paused_ns(diff->sides[DIFF_AFTER]);
    long double totals[DIFF_SIDES] = {judged(comparison, diff, DIFF_BEFORE),
                                      judged(comparison, diff, DIFF_AFTER)};
    bool passed = passes(comparison, totals[DIFF_BEFORE], totals[DIFF_AFTER]);
    for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
        struct missing_work missing =
            missing_work_from(diff->sides[side], diff->summary.metric, by, counts_pauses);
        const char *shortfall =
            run_marks_find_shortfall(comparison->request.page.side_names[side], diff->sides[side]);
        if (shortfall && missing.at_most < INT64_MAX)
            missing = missing_work_without_bound(shortfall, diff->summary.metric);
        if ((side == DIFF_AFTER) == passed)
            totals[side] += diff_scale(diff, side, missing.at_most);
        else if (missing.may_be_less)
            totals[side] = 0;
        if (passes(comparison, totals[DIFF_BEFORE], totals[DIFF_AFTER]) != passed) {
            error_print("--fail-above cannot judge: in %s %s, and what is missing could change the answer",
                        comparison->request.page.side_names[side], missing.cause);
            return false;
        }
    }
    return true;
}

static int judge(const struct comparison *comparison, const struct diff *diff) {
    int64_t before = judged(comparison, diff, DIFF_BEFORE);
    int64_t after = judged(comparison, diff, DIFF_AFTER);
    if (!comparison->has_limit)
        return 0;
    (void)fflush(stdout);
    if (!is_certain(comparison, diff))
        return EXIT_TROUBLE;
    int64_t margin = judged_margin(comparison, diff);
    if (passes(comparison, before, (long double)after - margin) !=
        passes(comparison, before, (long double)after + margin)) {
        error_print("--fail-above cannot judge: the change is %s, and the estimates' margin of %s reaches "
                    "across the limit; "
                    "record for longer, or without a budget",
                    text_of_growth(before, after).text, estimate_margin(margin, before).text);
        return EXIT_TROUBLE;
    }
    if (passes(comparison, before, after))
        return 0;
    enum metric metric = diff->summary.metric;
    error_print("%s%s grew from %s to %s (%s), which is more than %g%%",
                judges_step_time(comparison) ? "The time" : metric_infos[metric].title,
                comparison->is_per_step ? " of a step" : "", text_of_value(diff->both, metric, before).text,
                text_of_value(diff->both, metric, after).text, text_of_growth(before, after).text,
                comparison->limit_percent);
    return EXIT_GREW;
}

static int compare(struct comparison *comparison, struct profile *const *sides) {
    struct reading *reading = &comparison->request.page.reading;
    if (reading->metric == DEFAULT_METRIC)
        reading->metric = summary_default_metric(
            sides[profile_has_metric(sides[DIFF_BEFORE], METRIC_FOLDED) ? DIFF_BEFORE : DIFF_AFTER]);
    struct error error;
    struct diff diff = {0};
    struct diff_request request = {
        {sides[DIFF_BEFORE], sides[DIFF_AFTER]},
        {comparison->steps[DIFF_BEFORE], comparison->steps[DIFF_AFTER]},
        reading->metric,
        {comparison->filter.patterns, comparison->filter.pattern_count, reading->frames},
        comparison->is_per_step || comparison->filter.phase == PHASE_CHOICE_STEADY,
        comparison->is_per_step};
    int result = check_units(sides, reading->metric, &error);
    if (result == 0)
        result = check_recorded(comparison, sides, &error);
    if (result == 0)
        result = error_from_code(&error, diff_build(&diff, &request));
    if (result == 0 && comparison->has_limit)
        result = check_guarded(comparison, &diff, &error);
    if (result == 0)
        result = show(comparison, &diff, &error);
    if (result < 0)
        error_print("%s", error.text);
    int status = result < 0 ? EXIT_TROUBLE : judge(comparison, &diff);
    diff_free(&diff);
    return status;
}

int command_diff(int argc, char **argv) {
    struct comparison comparison = {.top = DEFAULT_TOP};
    read_options(&comparison, argc, argv);
    struct page *page = &comparison.request.page;
    struct filter labels = comparison.filter;
    labels.pattern_count = 0; // those must wait until the lines are matched
    struct profile *sides[DIFF_SIDES] = {0};
    for (enum diff_side side = 0; side < DIFF_SIDES && (side == DIFF_BEFORE || sides[DIFF_BEFORE]); side++) {
        page->side_names[side] = argv[optind + (int)side];
        sides[side] = filter_load(&labels, argv + optind + side, 1, page->reading.frames, NULL,
                                  &comparison.steps[side]);
    }
    int status = sides[DIFF_AFTER] ? compare(&comparison, sides) : EXIT_TROUBLE;
    profile_free(sides[DIFF_BEFORE]);
    profile_free(sides[DIFF_AFTER]);
    return terminal_finish(status);
}

#include "export.h"

#include "choice.h"
#include "files.h"
#include "folded.h"
#include "html.h"
#include "pprof.h"
#include "profile_json.h"
#include "speedscope.h"
#include "trace/perfetto.h"
#include "utf8.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { RECORDED_METRICS = METRIC_LIVE + 1 };

static int read_format(const struct export_words *words, struct error *error) {
    static const char *const names[EXPORT_FORMATS] = {"folded", "json",       "html",
                                                      "pprof",  "speedscope", "perfetto"};
    static const struct {
        const char *pattern;
        enum export_format format;
    } suffixes[] = {{"*.speedscope", EXPORT_SPEEDSCOPE},
                    {"*.speedscope.json", EXPORT_SPEEDSCOPE},
                    {"*.json", EXPORT_JSON},
                    {"*.html", EXPORT_HTML},
                    {"*.htm", EXPORT_HTML},
                    {"*.pftrace", EXPORT_PERFETTO},
                    {"*.perfetto-trace", EXPORT_PERFETTO},
                    {"*.pprof", EXPORT_PPROF},
                    {"*.pprof.gz", EXPORT_PPROF},
                    {"*.pb.gz", EXPORT_PPROF}};
    if (words->format)
        return choice_of_word("format", words->format, names, EXPORT_FORMATS, error);
    for (size_t i = 0; words->path && i < sizeof suffixes / sizeof *suffixes; i++)
        if (fnmatch(suffixes[i].pattern, words->path, FNM_CASEFOLD) == 0)
            return (int)suffixes[i].format;
    if (words->path && fnmatch("*.svg", words->path, FNM_CASEFOLD) == 0)
        return error_set(error, -EINVAL,
                         "cuflame draws no .svg; write .html, or give folded text to flamegraph.pl");
    return EXPORT_FOLDED;
}

int export_request_read(struct export_request *request, const struct export_words *words,
                        struct error *error) {
    const char *metric_names[RECORDED_METRICS];
    for (int metric = 0; metric < RECORDED_METRICS; metric++)
        metric_names[metric] = metric_infos[metric].name;
    int format = read_format(words, error);
    int metric = words->metric
                     ? choice_of_word("metric", words->metric, metric_names, RECORDED_METRICS, error)
                     : METRICS;
    int frames = words->frames
                     ? choice_of_word("kind of frames", words->frames, view_kind_names, VIEW_KINDS, error)
                     : VIEW_DEFAULT;
    if (format < 0 || metric < 0 || frames < 0)
        return -EINVAL;
    if (words->group_key && format == EXPORT_JSON)
        return error_set(error, -EINVAL,
                         "a JSON profile keeps its labels as they are, and cannot be grouped");
    if (words->group_key && !(*words->group_key && utf8_is_valid(words->group_key, strlen(words->group_key))))
        return error_set(error, -EINVAL, "\"%s\" is no label to group by", words->group_key);
    *request = (struct export_request){
        (enum export_format)format,
        .page = {.reading = {(enum metric)metric, (enum view_kind)frames, words->group_key},
                 .notes = words->notes}};
    return 0;
}

int export_write(FILE *out, const struct profile *profile, const struct export_request *request) {
    struct page page = request->page;
    if (request->format == EXPORT_PERFETTO)
        return perfetto_write(out, request->trace, page.reading.frames);
    if (page.reading.metric == METRICS)
        page.reading.metric = summary_default_metric(profile);
    switch (request->format) {
    case EXPORT_JSON:
        return profile_json_write(out, profile);
    case EXPORT_HTML:
        return html_write(out, profile, &page);
    case EXPORT_PPROF:
        return pprof_write(out, profile, &page.reading);
    case EXPORT_SPEEDSCOPE:
        return speedscope_write(out, profile, &page.reading);
    default:
        return (page.diff ? folded_write_diff : folded_write)(out, profile, &page.reading);
    }
}

int export_render(struct rendering *rendering, const struct profile *profile,
                  const struct export_request *request, struct error *error) {
    int result = rendering_begin(rendering);
    if (result == 0)
        result = export_write(rendering->out, profile, request);
    return error_from_profile(error, rendering_finish(rendering, result));
}

int export_replace(const char *path, const struct profile *profile, const struct export_request *request,
                   struct error *error) {
    struct rendering rendering;
    int result = export_render(&rendering, profile, request, error);
    if (result == 0)
        result = file_replace(path, rendering.data, rendering.size, error);
    free(rendering.data);
    return result;
}

int export_to_path(const char *path, const struct profile *profile, const struct export_request *request,
                   struct error *error) {
    struct stat status;
    if (lstat(path, &status) < 0 || S_ISREG(status.st_mode))
        return export_replace(path, profile, request, error);
    FILE *out = fopen(path, "we");
    if (!out)
        return error_set(error, -errno, "cannot write %s: %m", path);
    int result = error_from_profile(error, export_write(out, profile, request));
    bool failed = ferror(out);
    if ((fclose(out) != 0 || failed) && result == 0)
        result = error_set(error, -EIO, "cannot write %s: %m", path);
    return result;
}

#include "export.h"

#include "choice.h"
#include "files.h"
#include "folded.h"
#include "profile_json.h"
#include "summary.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { RECORDED_METRICS = METRIC_BYTES + 1 };

static int read_format(const struct export_words *words, struct error *error) {
    static const char *const names[EXPORT_FORMATS] = {"folded", "json"};
    if (words->format)
        return choice_of_word("format", words->format, names, EXPORT_FORMATS, error);
    const char *suffix = words->path ? strrchr(words->path, '.') : NULL;
    if (suffix && (strcasecmp(suffix, ".svg") == 0 || strcasecmp(suffix, ".html") == 0))
        return error_set(error, -EINVAL,
                         "export draws no %s; export folded text, and give it to flamegraph.pl", suffix);
    return suffix && strcasecmp(suffix, ".json") == 0 ? EXPORT_JSON : EXPORT_FOLDED;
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
    *request =
        (struct export_request){(enum export_format)format, (enum metric)metric, (enum view_kind)frames};
    return 0;
}

int export_write(FILE *out, const struct profile *profile, const struct export_request *request) {
    if (request->format == EXPORT_JSON)
        return profile_json_write(out, profile);
    enum metric metric = request->metric == METRICS ? summary_default_metric(profile) : request->metric;
    return folded_write(out, profile, metric, request->frames);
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

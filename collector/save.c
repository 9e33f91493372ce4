#include "save.h"

#include "export.h"
#include "files.h"
#include "history.h"

static int save_as(const struct profile *profile, const struct settings *settings, const char *suffix,
                   enum export_format format, struct error *error) {
    char path[PATH_MAX + sizeof settings->process_id + 32];
    (void)snprintf(path, sizeof path, "%s/" PROFILE_PREFIX "%s%s", settings->folder, settings->process_id,
                   suffix);
    return export_replace(path, profile,
                          &(struct export_request){format, .page = {.reading = {.metric = METRIC_GPU_TIME}}},
                          error);
}

int save_profile(struct profile *profile, const struct settings *settings, struct error *error) {
    history_trim(profile);
    int result = folder_make(settings->folder, error);
    if (result == 0)
        result = save_as(profile, settings, PROFILE_SUFFIX, EXPORT_JSON, error);
    return result < 0 ? result : save_as(profile, settings, FOLDED_SUFFIX, EXPORT_FOLDED, error);
}

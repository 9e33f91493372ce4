#include "save.h"

#include "export.h"
#include "files.h"

// The more stacks, the fewer buckets: each bucket may hold a sample for each.
enum { HISTORY_SAMPLES = 2048, MIN_BUCKETS = 4, MAX_BUCKETS = 24 };

static uint32_t history_length(const struct profile *profile) {
    uint32_t leaves = 1;
    for (uint32_t stack = 0; stack < profile_sizes(profile).stacks; stack++)
        leaves += frame_kind_is_operation(profile_leaf(profile, stack)->kind);
    uint32_t buckets = HISTORY_SAMPLES / leaves;
    buckets = buckets > MIN_BUCKETS ? buckets : MIN_BUCKETS;
    return buckets < MAX_BUCKETS ? buckets : MAX_BUCKETS;
}

static int save_as(const struct profile *profile, const struct settings *settings, const char *suffix,
                   enum export_format format, struct error *error) {
    char path[PATH_MAX + sizeof settings->process_id + 32];
    (void)snprintf(path, sizeof path, "%s/" PROFILE_PREFIX "%s%s", settings->folder, settings->process_id,
                   suffix);
    return export_replace(path, profile, &(struct export_request){format, METRIC_GPU_TIME, VIEW_DEFAULT},
                          error);
}

int save_profile(struct profile *profile, const struct settings *settings, struct error *error) {
    (void)profile_coarsen(profile, history_length(profile)); // without it the file is only larger
    int result = folder_make(settings->folder, error);
    if (result == 0)
        result = save_as(profile, settings, PROFILE_SUFFIX, EXPORT_JSON, error);
    return result < 0 ? result : save_as(profile, settings, FOLDED_SUFFIX, EXPORT_FOLDED, error);
}

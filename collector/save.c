#include "save.h"

#include "files.h"
#include "folded.h"
#include "profile_json.h"

#include <errno.h>
#include <stdlib.h>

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

static int write_folded(FILE *out, const struct profile *profile) {
    return folded_write(out, profile, METRIC_GPU_TIME, VIEW_DEFAULT);
}

static int save_as(const struct profile *profile, const struct settings *settings, const char *suffix,
                   int (*write)(FILE *, const struct profile *), struct error *error) {
    char *data = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&data, &size);
    if (!memory)
        return error_from_profile(error, -ENOMEM);
    bool rendered = write(memory, profile) == 0 && !ferror(memory);
    rendered = fclose(memory) == 0 && rendered && data;
    char path[PATH_MAX + sizeof settings->process_id + 32];
    (void)snprintf(path, sizeof path, "%s/" PROFILE_PREFIX "%s%s", settings->folder, settings->process_id,
                   suffix);
    int result = rendered ? file_replace(path, data, size, error) : error_from_profile(error, -ENOMEM);
    free(data);
    return result;
}

int save_profile(struct profile *profile, const struct settings *settings, struct error *error) {
    (void)profile_coarsen(profile, history_length(profile)); // without it the file is only larger
    int result = folder_make(settings->folder, error);
    if (result == 0)
        result = save_as(profile, settings, PROFILE_SUFFIX, profile_json_write, error);
    return result < 0 ? result : save_as(profile, settings, FOLDED_SUFFIX, write_folded, error);
}

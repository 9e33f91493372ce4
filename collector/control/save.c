#include "collector/control/save.h"

#include "base/clock.h"
#include "base/file_thread.h"
#include "base/files.h"
#include "base/release.h"
#include "exporters/formats/export.h"
#include "exporters/formats/folded.h"
#include "stackmerge/history/history.h"
#include "stackmerge/history/layer_detail.h"
#include "stackmerge/model/copier.h"
#include "stackmerge/model/coverage.h"

#include <errno.h>
#include <stdlib.h>

// Making folded text takes at most a quarter of a core.
enum { FOLDED_PERIOD_FACTOR = 4 };

// Its thread owns all but the first two while it is busy.
struct output {
    struct file_thread *thread;
    const char *folder;
    char path[PATH_MAX + PROCESS_ID_SIZE + 32];
    struct bytes content;
    struct profile *copy; // of which the folded text is to be made
    int64_t next_ns;      // monotonic
    int result;
    struct error error;
};

struct saver {
    struct output json, folded;
};

static bool open_output(struct output *output, const struct settings *settings, const char *suffix,
                        struct error *error) {
    output->folder = settings->folder;
    (void)snprintf(output->path, sizeof output->path, "%s/" PROFILE_PREFIX "%s%s", settings->folder,
                   settings->process_id, suffix);
    output->thread = file_thread_new(error);
    return output->thread != NULL;
}

struct saver *saver_new(const struct settings *settings, struct error *error) {
    struct saver *saver = calloc(1, sizeof *saver);
    if (!saver)
        error_from_code(error, -ENOMEM);
    else if (open_output(&saver->json, settings, PROFILE_SUFFIX, error) &&
             open_output(&saver->folded, settings, FOLDED_SUFFIX, error))
        return saver;
    saver_free(saver);
    return NULL;
}

void saver_free(struct saver *saver) {
    if (saver) {
        file_thread_free(saver->json.thread);
        file_thread_free(saver->folded.thread);
    }
    free(saver);
}

bool saver_is_busy(struct saver *saver) {
    return file_thread_is_busy(saver->json.thread);
}

static void write_json(void *argument) {
    struct output *output = argument;
    if (output->result == 0)
        output->result = folder_make(output->folder, &output->error);
    if (output->result == 0)
        output->result =
            file_replace(output->path, output->content.data, output->content.size, &output->error);
    release(output->content.data);
    output->content = (struct bytes){0};
}

static int print_folded(FILE *out, const void *profile) {
    return folded_write(out, profile, &(struct reading){.metric = METRIC_GPU_TIME});
}

static void write_folded(void *argument) {
    struct output *output = argument;
    int64_t began_ns = clock_ns(CLOCK_MONOTONIC);
    int64_t used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (output->result == 0)
        output->result = folder_make(output->folder, &output->error);
    if (output->result == 0)
        output->result = file_replace_by(output->path, print_folded, output->copy, &output->error);
    profile_free(output->copy);
    output->next_ns = began_ns + (clock_ns(CLOCK_THREAD_CPUTIME_ID) - used_ns) * FOLDED_PERIOD_FACTOR;
}

// Only what the folded text shows. Without memory for a stack, the copier would put its sample under [other].
static int copy_gpu_time(struct profile *copy, const struct profile *profile) {
    struct copier copier = {0};
    int result = copy ? copier_init(&copier, copy, profile, 0) : -ENOMEM;
    uint32_t timeless =
        copy ? profile_intern_bucket(copy, (struct bucket){.coverage = profile_coverage(profile)}) : TIMELESS;
    for (uint32_t id = 0; id < profile_sizes(profile).buckets && result == 0; id++)
        copier_set_bucket(&copier, id, timeless);
    if (result == 0 && profile_has_modules(profile))
        result = layer_detail_skip_plumbing(&copier);
    int64_t other_ns = 0;
    for (uint32_t id = 0; id < profile_sizes(profile).samples && result == 0; id++) {
        const struct sample *sample = profile_sample(profile, id);
        struct sample part = {sample->bucket, sample->stack, NO_LABELS, sample->subject,
                              .values[METRIC_GPU_TIME] = sample->values[METRIC_GPU_TIME]};
        other_ns +=
            profile_stack_is_under(profile, part.stack, MARKER_OTHER) ? part.values[METRIC_GPU_TIME] : 0;
        if (part.values[METRIC_GPU_TIME])
            result = copier_add_relabelled(&copier, part, NO_LABELS);
    }
    for (uint32_t id = 0; result == 0 && id < profile_sizes(copy).samples; id++)
        if (profile_stack_is_under(copy, profile_sample(copy, id)->stack, MARKER_OTHER))
            other_ns -= profile_sample(copy, id)->values[METRIC_GPU_TIME];
    copier_free(&copier);
    return result == 0 && other_ns ? -ENOMEM : result;
}

bool saver_begin(struct saver *saver, struct profile *profile, bool is_urgent) {
    struct output *json = &saver->json;
    struct output *folded = &saver->folded;
    file_thread_wait(json->thread);
    history_trim(profile);
    json->result = export_render_file(&json->content, json->path, profile,
                                      &(struct export_request){.format = EXPORT_JSON}, &json->error);
    file_thread_begin(json->thread, write_json, json);

    if (!is_urgent && (file_thread_is_busy(folded->thread) || clock_ns(CLOCK_MONOTONIC) < folded->next_ns))
        return false;
    file_thread_wait(folded->thread);
    folded->copy = profile_new(NULL);
    folded->result = error_from_code(&folded->error, copy_gpu_time(folded->copy, profile));
    file_thread_begin(folded->thread, write_folded, folded);
    return true;
}

void saver_wait(struct saver *saver) {
    file_thread_wait(saver->json.thread);
    file_thread_wait(saver->folded.thread);
}

static int take_result(struct output *output, struct error *error) {
    if (file_thread_is_busy(output->thread) || output->result == 0)
        return 0;
    int result = output->result;
    output->result = 0;
    *error = output->error;
    return result;
}

int saver_take_result(struct saver *saver, struct error *error) {
    int folded_result = take_result(&saver->folded, error);
    int json_result = take_result(&saver->json, error);
    return json_result < 0 ? json_result : folded_result;
}

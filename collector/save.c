#include "save.h"

#include "export.h"
#include "file_thread.h"
#include "files.h"
#include "history.h"

#include <errno.h>
#include <stdlib.h>

static const struct {
    const char *suffix;
    enum export_format format;
} kinds[] = {{PROFILE_SUFFIX, EXPORT_JSON}, {FOLDED_SUFFIX, EXPORT_FOLDED}};

enum { KINDS = sizeof kinds / sizeof *kinds };

struct saver {
    const char *folder;
    struct file_thread *thread;
    char paths[KINDS][PATH_MAX + PROCESS_ID_SIZE + 32];
    struct bytes contents[KINDS];
    int result;
    struct error error;
};

struct saver *saver_new(const struct settings *settings, struct error *error) {
    struct saver *saver = calloc(1, sizeof *saver);
    if (!saver) {
        error_from_profile(error, -ENOMEM);
        return NULL;
    }
    saver->folder = settings->folder;
    for (size_t i = 0; i < KINDS; i++)
        (void)snprintf(saver->paths[i], sizeof saver->paths[i], "%s/" PROFILE_PREFIX "%s%s", settings->folder,
                       settings->process_id, kinds[i].suffix);
    saver->thread = file_thread_new(error);
    if (saver->thread)
        return saver;
    free(saver);
    return NULL;
}

void saver_free(struct saver *saver) {
    if (saver)
        file_thread_free(saver->thread);
    free(saver);
}

bool saver_is_busy(struct saver *saver) {
    return file_thread_is_busy(saver->thread);
}

// What could be rendered is written, even if the rest could not.
static void write_files(void *argument) {
    struct saver *saver = argument;
    int result = folder_make(saver->folder, &saver->error);
    for (size_t i = 0; i < KINDS; i++) {
        struct bytes content = saver->contents[i];
        if (result == 0 && content.data)
            result = file_replace(saver->paths[i], content.data, content.size, &saver->error);
        free(content.data);
        saver->contents[i] = (struct bytes){0};
    }
    saver->result = result < 0 ? result : saver->result;
}

void saver_begin(struct saver *saver, struct profile *profile) {
    file_thread_wait(saver->thread);
    history_trim(profile);
    saver->result = 0;
    for (size_t i = 0; i < KINDS && saver->result == 0; i++)
        saver->result = export_render_file(
            &saver->contents[i], saver->paths[i], profile,
            &(struct export_request){kinds[i].format, .page = {.reading = {.metric = METRIC_GPU_TIME}}},
            &saver->error);
    file_thread_begin(saver->thread, write_files, saver);
}

int saver_wait(struct saver *saver, struct error *error) {
    file_thread_wait(saver->thread);
    int result = saver->result;
    if (result < 0)
        *error = saver->error;
    saver->result = 0;
    return result;
}

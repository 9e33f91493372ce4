#include "exporters/report/source_text.h"

#include "base/source_file.h"
#include "base/string_table.h"
#include "base/text.h"
#include "exporters/report/code_text.h"
#include "stackmerge/rules/frame_role.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum { MAX_FILES_READ = 256, MAX_LINE_BYTES = 240 };

struct file {
    const char *path; // the key: one of `paths`
    uint32_t checksum;
    bool is_listed, is_settled; // it has been read, or processes ran different versions of it
    char *code;
};

struct source_text {
    struct string_table paths;
    struct table files;
    size_t read;
    int64_t started_here_ns; // when its first process began, if all ran on this machine; else 0
    char line[MAX_LINE_BYTES];
};

static void list_files(struct source_text *source, const char *listing) {
    for (const char *end; (end = strchr(listing, '\n')); listing = end + 1) {
        char *name;
        uint32_t checksum = (uint32_t)strtoul(listing, &name, 16);
        char text[PATH_MAX];
        if (name >= end || snprintf(text, sizeof text, "%.*s", (int)(end - name - 1), name + 1) >= PATH_MAX)
            continue;
        const char *path = string_table_text(&source->paths, string_table_intern(&source->paths, text));
        uint32_t id = path ? table_intern(&source->files, (const void *)&path) : NO_ID;
        struct file *file = id == NO_ID ? NULL : table_row(&source->files, id);
        if (file)
            *file = (struct file){path, checksum, true,
                                  file->is_settled || (file->is_listed && file->checksum != checksum), NULL};
    }
}

static int64_t find_start_here(const struct profile *profile) {
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    int64_t start_ns = INT64_MAX;
    for (uint32_t id = 0; id < profile_sizes(profile).processes; id++) {
        const struct process *process = profile_process(profile, id);
        start_ns = strcmp(process->host, host) == 0 ? MIN(start_ns, process->start_ns) : 0;
    }
    return start_ns == INT64_MAX ? 0 : start_ns;
}

struct source_text *source_text_new(const struct profile *profile) {
    struct source_text *source = calloc(1, sizeof *source);
    if (!source)
        return NULL;
    string_table_init(&source->paths, SIZE_MAX);
    table_init(&source->files, sizeof(const char *), sizeof(struct file), NO_ID);
    for (uint32_t id = 0; id < profile_sizes(profile).processes; id++)
        list_files(source, profile_process(profile, id)->sources);
    source->started_here_ns = find_start_here(profile);
    return source;
}

void source_text_free(struct source_text *source) {
    if (!source)
        return;
    for (uint32_t id = 0; id < source->files.count; id++)
        free(((struct file *)table_row(&source->files, id))->code);
    table_clear(&source->files);
    string_table_clear(&source->paths);
    free(source);
}

static char *read_if_same(const char *path, uint32_t checksum) {
    struct source_file file;
    if (!source_file_read(path, &file))
        return NULL;
    char *code = file.checksum == checksum ? code_text_without_strings(file.text.data, file.language) : NULL;
    free(file.text.data);
    return code;
}

// A profile from another machine finds its files in a checkout: by the ends of their paths, from here.
static char *find_code(const struct file *file) {
    char *code = read_if_same(file->path, file->checksum);
    char here[PATH_MAX];
    const char *rest = getcwd(here, sizeof here) ? strchr(file->path, '/') : NULL;
    for (; !code && rest; rest = strchr(rest + 1, '/')) {
        char path[2 * PATH_MAX];
        (void)snprintf(path, sizeof path, "%s%s", here, rest);
        code = read_if_same(path, file->checksum);
    }
    return code;
}

// A file that is claimed only now has no checksum in the profile. It is what ran if it has not changed since.
static uint32_t add_claimed(struct source_text *source, const struct frame *frame) {
    const char *path = string_table_text(&source->paths, string_table_intern(&source->paths, frame->file));
    uint32_t id = path ? table_intern(&source->files, (const void *)&path) : NO_ID;
    struct source_file found;
    if (id == NO_ID)
        return id;
    struct file *file = table_row(&source->files, id);
    file->is_settled = true;
    if (source->read++ < MAX_FILES_READ && source_file_read(path, &found)) {
        if (source_file_is_older(&found, source->started_here_ns, frame->library))
            file->code = code_text_without_strings(found.text.data, found.language);
        free(found.text.data);
    }
    return id;
}

const char *source_text_of(struct source_text *source, const struct frame *frame) {
    if (!source || !frame || !frame->line)
        return NULL;
    const char *path = string_table_text(&source->paths, string_table_find(&source->paths, frame->file));
    uint32_t id = table_find(&source->files, (const void *)&path);
    if (id == NO_ID && source->started_here_ns && frame_is_claimed(frame))
        id = add_claimed(source, frame);
    if (id == NO_ID)
        return NULL;
    struct file *file = table_row(&source->files, id);
    if (!file->is_settled && source->read++ < MAX_FILES_READ)
        file->code = find_code(file);
    file->is_settled = true;
    const char *line = file->code;
    for (uint32_t number = 1; line && number < frame->line; number++) {
        const char *end = strchr(line, '\n');
        line = end ? end + 1 : NULL;
    }
    if (!line)
        return NULL;
    line += strspn(line, " \t\f");
    size_t length = strcspn(line, "\n");
    while (length && strchr(" \t", line[length - 1]))
        length--;
    (void)snprintf(source->line, sizeof source->line, "%.*s", (int)length, line);
    return text_make_printable(source->line) ? source->line : NULL;
}

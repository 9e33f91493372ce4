#include "collector/join/source_checksums.h"

#include "base/file_thread.h"
#include "base/source_file.h"
#include "stackmerge/rules/frame_role.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct reading {
    struct source_checksums *checksums;
    const char *path, *library;
};

// In Unix time. Where the system does not say, it is now.
static int64_t process_start_ns(void) {
    enum { FIELDS_BEFORE = 20 };
    char line[1024] = "";
    FILE *file = fopen("/proc/self/stat", "re");
    const char *at = file && fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    if (file)
        (void)fclose(file);
    for (int field = 0; at && field < FIELDS_BEFORE; field++)
        at = strchr(at + 1, ' ');
    int64_t since_boot_ns = at ? strtoll(at, NULL, 10) * (SECOND / sysconf(_SC_CLK_TCK)) : 0;
    return clock_ns(CLOCK_REALTIME) - (since_boot_ns ? clock_ns(CLOCK_BOOTTIME) - since_boot_ns : 0);
}

// A file that has changed since the process began may not be the one that it imported.
static void add_file(void *argument) {
    static int64_t started_ns;
    const struct reading *reading = argument;
    struct source_checksums *checksums = reading->checksums;
    struct source_file file;
    if (strchr(reading->path, '\n') || !source_file_read(reading->path, &file))
        return;
    free(file.text.data);
    started_ns = started_ns ? started_ns : process_start_ns();
    size_t room = sizeof checksums->text - checksums->size;
    int length = snprintf(checksums->text + checksums->size, room, "%08x %s\n", file.checksum, reading->path);
    if (source_file_is_older(&file, started_ns + SECOND, reading->library) && (size_t)length < room)
        checksums->size += (size_t)length;
    checksums->text[checksums->size] = '\0';
}

void source_checksums_update(struct source_checksums *checksums, struct profile *profile,
                             const struct heartbeat *heartbeat) {
    // A process may hang in a file that launches nothing.
    for (uint32_t id = 0;
         heartbeat && heartbeat->quiet_ns >= SECOND && id < profile_sizes(heartbeat->stacks).frames; id++) {
        const struct frame *frame = profile_frame(heartbeat->stacks, id);
        if (frame->kind == FRAME_PYTHON && frame_role(frame, frame->name) == ROLE_USER)
            (void)profile_intern_frame(profile, *frame);
    }
    if (!checksums->files.row_size)
        table_init(&checksums->files, sizeof(const char *), sizeof(const char *), NO_ID);
    for (; checksums->seen_frames < profile_sizes(profile).frames; checksums->seen_frames++) {
        const struct frame *frame = profile_frame(profile, checksums->seen_frames);
        if (frame_is_line(frame) && table_find(&checksums->files, (const void *)&frame->file) == NO_ID &&
            frame_role(frame, frame->name) == ROLE_USER &&
            table_intern(&checksums->files, (const void *)&frame->file) != NO_ID)
            file_thread_run(add_file, &(struct reading){checksums, frame->file, frame->library});
    }
}

void source_checksums_free(struct source_checksums *checksums) {
    table_clear(&checksums->files);
}

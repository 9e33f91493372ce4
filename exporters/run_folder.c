#include "run_folder.h"

#include "clock.h"
#include "files.h"
#include "hash.h"
#include "prefix.h"
#include "text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define NOTE_STARTED "started\n"

uint64_t run_random_bits(void) {
    uint64_t bits;
    if (getrandom(&bits, sizeof bits, GRND_NONBLOCK) == sizeof bits)
        return bits;
    return hash_mix((uint64_t)clock_ns(CLOCK_REALTIME), (uint64_t)getpid());
}

void run_id_make(char id[RUN_ID_SIZE]) {
    time_t now = clock_ns(CLOCK_REALTIME) / SECOND;
    struct tm utc;
    size_t length = strftime(id, RUN_ID_SIZE, "%Y%m%dT%H%M%S", gmtime_r(&now, &utc));
    (void)snprintf(id + length, RUN_ID_SIZE - length, "-%08x", (uint32_t)run_random_bits());
}

// Ends the field at the first of `stops` that has no backslash before it, and returns that character.
static char take_field(char **text, const char *stops) {
    char *out = *text;
    char *at = *text;
    for (; !strchr(stops, *at); at++) {
        at += *at == '\\' && at[1];
        *out++ = *at;
    }
    char stop = *at;
    *out = '\0';
    *text = at + (stop != '\0');
    return stop;
}

int run_label_check_key(const char *key, struct error *error) {
    static const char *const reserved[] = {"process", "host", "pid", "thread", "gpu"};
    for (size_t i = 0; i < sizeof reserved / sizeof *reserved; i++)
        if (strcmp(key, reserved[i]) == 0)
            return error_set(error, -EINVAL, "the label \"%s\" is set by cuflame itself", key);
    return *key ? 0 : error_set(error, -EINVAL, "a label's key is empty");
}

int run_labels_parse(char *text, struct label labels[MAX_USER_LABELS], struct error *error) {
    int count = 0;
    while (*text) {
        if (count == MAX_USER_LABELS)
            return error_set(error, -EINVAL, "more than %d labels", MAX_USER_LABELS);
        struct label *label = &labels[count++];
        label->key = text;
        if (take_field(&text, "=,") != '=' || !*label->key)
            return error_set(error, -EINVAL, "the label \"%s\" is not of the form KEY=VALUE", label->key);
        label->value = text;
        take_field(&text, ",");
        if (run_label_check_key(label->key, error) < 0)
            return -EINVAL;
    }
    return count;
}

void run_notes_path(char path[PATH_MAX], const char *folder, const char *run) {
    (void)snprintf(path, PATH_MAX, "%s/.run-%s", folder, run);
}

// A failure's note starts with this, which tells whose stderr it was printed on.
static int describe_stderr(char *text, size_t size) {
    struct stat status = {0};
    fstat(STDERR_FILENO, &status);
    return snprintf(text, size, "%llx:%llx ", (unsigned long long)status.st_dev,
                    (unsigned long long)status.st_ino);
}

void run_notes_add(const char *folder, const char *run, const char *failure) {
    char path[PATH_MAX];
    run_notes_path(path, folder, run);
    char line[512] = NOTE_STARTED;
    size_t length = strlen(line);
    if (failure) {
        length = (size_t)describe_stderr(line, sizeof line);
        (void)snprintf(line + length, sizeof line - length - 1, "%s", failure);
        length = text_make_printable(line);
        line[length++] = '\n';
    }
    file_append(path, line, length);
}

struct run_notes run_notes_read(const char *path) {
    struct run_notes notes = {0};
    char own[48];
    describe_stderr(own, sizeof own);
    FILE *file = fopen(path, "re");
    char line[sizeof notes.unheard + 1];
    while (file && fgets(line, sizeof line, file)) {
        const char *space = strchr(line, ' ');
        notes.started = notes.started || strcmp(line, NOTE_STARTED) == 0;
        notes.failed = notes.failed || space;
        if (space && !starts_with(line, own))
            (void)snprintf(notes.unheard, sizeof notes.unheard, "%.*s", (int)strcspn(space + 1, "\n"),
                           space + 1);
    }
    if (file)
        (void)fclose(file);
    return notes;
}

#include "exporters/run_folder/run_folder.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/prefix.h"
#include "base/random.h"
#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define NOTE_STARTED "started\n"
#define ID_TIME "%Y%m%dT%H%M%S-"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"

enum { RANDOM_DIGITS = 8, LAST_YEAR = 2260 - 1900 }; // later ones do not fit in nanoseconds

void run_id_make(char id[RUN_ID_SIZE]) {
    int64_t now_ns = clock_ns(CLOCK_REALTIME);
    struct tm utc;
    size_t length = strftime(id, RUN_ID_SIZE, ID_TIME, gmtime_r(&(time_t){now_ns / SECOND}, &utc));
    (void)snprintf(id + length, RUN_ID_SIZE - length, "%03d%08x", (int)(now_ns % SECOND / MILLISECOND),
                   (uint32_t)random_bits());
}

int64_t run_id_time_ns(const char *id) {
    struct tm utc = {0};
    const char *rest = strptime(id, ID_TIME, &utc);
    if (!rest || utc.tm_year > LAST_YEAR)
        return 0;
    char ms[4] = "";
    if (strcspn(rest, "-.") > RANDOM_DIGITS) // released ids have no milliseconds
        memcpy(ms, rest, 3);
    return timegm(&utc) * SECOND + strtol(ms, NULL, 10) * MILLISECOND;
}

int run_folder_make_absolute(char whole[PATH_MAX], const char *folder, struct error *error) {
    char here[PATH_MAX] = "";
    if (*folder != '/' && !getcwd(here, sizeof here))
        return error_set(error, -errno, "cannot find the current folder: %m");
    if (snprintf(whole, PATH_MAX, "%s%s%s", here, *here ? "/" : "", folder) >= PATH_MAX)
        return error_set(error, -ENAMETOOLONG, "the output folder's name is too long");
    return 0;
}

void run_make_file_name(char *text) {
    while (*(text += strspn(text, NAME_CHARACTERS)))
        *text = '_';
}

void run_process_id_make(char id[PROCESS_ID_SIZE], const char *unique) {
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    (void)snprintf(id, PROCESS_ID_SIZE, "%s-%s-%d", unique, host, getpid());
    run_make_file_name(id);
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

struct run_mark run_mark(const char *folder, const char *run, const char *suffix) {
    struct run_mark mark;
    (void)snprintf(mark.path, sizeof mark.path, "%s/" PROFILE_PREFIX "%s%s", folder, run, suffix);
    return mark;
}

void run_notes_path(char path[PATH_MAX], const char *folder, const char *run) {
    (void)snprintf(path, PATH_MAX, "%s/" NOTES_PREFIX "%s", folder, run);
}

// A failure's note starts with this, which tells whose stderr it was printed on, and then has the pid.
static int describe_stderr(char *text, size_t size) {
    struct stat status = {0};
    fstat(STDERR_FILENO, &status);
    return snprintf(text, size, "%llx:%llx/", (unsigned long long)status.st_dev,
                    (unsigned long long)status.st_ino);
}

// A full disk still takes an empty file.
static const char *sign_path(char sign[PATH_MAX + 16], const char *notes_path, bool failed) {
    (void)snprintf(sign, PATH_MAX + 16, "%s.%s", notes_path, failed ? "failed" : "started");
    return sign;
}

void run_notes_add(const char *folder, const char *run, const char *failure) {
    char path[PATH_MAX];
    run_notes_path(path, folder, run);
    char line[512] = NOTE_STARTED;
    size_t length = strlen(line);
    if (failure) {
        length = (size_t)describe_stderr(line, sizeof line);
        (void)snprintf(line + length, sizeof line - length - 1, "%d %s", getpid(), failure);
        length = text_make_printable(line);
        line[length++] = '\n';
    }
    int result = file_append(path, line, length);
    if (result < 0 && result != -ENOENT)
        file_replace(sign_path((char[PATH_MAX + 16]){0}, path, failure), "", 0, &(struct error){0});
    else if (result < 0 && failure && *folder && run_id_time_ns(run))
        file_replace(run_mark(folder, run, EMPTY_SUFFIX).path, "", 0, &(struct error){0});
}

static bool has_process(const struct profile *profile, int64_t pid) {
    for (uint32_t id = 0; id < profile_sizes(profile).processes; id++)
        if (profile_process(profile, id)->pid == pid)
            return true;
    return false;
}

struct run_notes run_notes_take(const char *path, const struct profile *saved) {
    char sign[PATH_MAX + 16];
    struct run_notes notes = {.started = unlink(sign_path(sign, path, false)) == 0};
    notes.failed = notes.had_no_room = notes.lacks_process = unlink(sign_path(sign, path, true)) == 0;
    char own[48];
    describe_stderr(own, sizeof own);
    FILE *file = fopen(path, "re");
    char line[sizeof notes.unheard + 1];
    while (file && fgets(line, sizeof line, file)) {
        const char *pid = strchr(line, '/');
        const char *space = pid ? strchr(pid, ' ') : NULL;
        notes.started = notes.started || strcmp(line, NOTE_STARTED) == 0;
        if (!space)
            continue;
        notes.failed = true;
        notes.lacks_process = notes.lacks_process || !has_process(saved, strtol(pid + 1, NULL, 10));
        if (!starts_with(line, own))
            (void)snprintf(notes.unheard, sizeof notes.unheard, "%.*s", (int)strcspn(space + 1, "\n"),
                           space + 1);
    }
    if (file)
        (void)fclose(file);
    return notes;
}

struct run_mark run_heartbeat_file(const char *folder, const char *process_id) {
    struct run_mark file;
    (void)snprintf(file.path, sizeof file.path, "%s/." PROFILE_PREFIX "%s" PROFILE_SUFFIX HEARTBEAT_SUFFIX,
                   folder, process_id);
    return file;
}

#include "settings.h"

#include "prefix.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"

static const char *variable(const char *name, const char *fallback) {
    const char *value = getenv(name);
    return value && *value ? value : fallback;
}

static void make_file_name(char *text) {
    while (*(text += strspn(text, NAME_CHARACTERS)))
        *text = '_';
}

// Python's flags that take no value, and -m, which the module follows.
static bool is_python_flag(const char *word) {
    return *word == '-' && word[1] && !word[1 + strspn(word + 1, "BEIOSmsu")];
}

// The program, and its script if it has one. Profiles get passed around, and other arguments may hold
// secrets.
static void read_command(char *command, size_t size) {
    int descriptor = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    ssize_t length = descriptor < 0 ? 0 : read(descriptor, command, size - 1);
    if (descriptor >= 0)
        close(descriptor);
    command[length > 0 ? length : 0] = '\0';
    bool is_python = starts_with(basename(command), "python");
    for (char *end = command + strlen(command); end + 1 - command < length;) {
        char *word = end + 1;
        bool more = is_python && is_python_flag(word);
        if (more || *word != '-')
            *end = ' ';
        if (!more)
            break;
        end = word + strlen(word);
    }
}

int settings_read(struct settings *settings, struct error *error) {
    memset(settings, 0, sizeof *settings);
    char unique[RUN_ID_SIZE];
    run_id_make(unique);
    (void)snprintf(settings->run, sizeof settings->run, "%s", variable(ENV_RUN, unique));
    make_file_name(settings->run);
    gethostname(settings->host, sizeof settings->host - 1);
    (void)snprintf(settings->pid, sizeof settings->pid, "%d", getpid());
    (void)snprintf(settings->process_id, sizeof settings->process_id, "%s-%s-%s", unique, settings->host,
                   settings->pid);
    make_file_name(settings->process_id);
    read_command(settings->command, sizeof settings->command);

    const char *folder = variable(ENV_OUTPUT, DEFAULT_OUTPUT);
    if (*folder != '/' && !getcwd(settings->folder, sizeof settings->folder))
        return error_set(error, -errno, "cannot find the current folder: %m");
    size_t used = strlen(settings->folder);
    size_t room = sizeof settings->folder - used;
    if ((size_t)snprintf(settings->folder + used, room, "%s%s", used ? "/" : "", folder) >= room)
        return error_set(error, -ENAMETOOLONG, ENV_OUTPUT " is too long");

    if (snprintf(settings->label_text, MAX_LABEL_TEXT, "%s", variable(ENV_LABEL, "")) >= MAX_LABEL_TEXT)
        return error_set(error, -E2BIG, ENV_LABEL " is over %d bytes long", MAX_LABEL_TEXT);
    int count = run_labels_parse(settings->label_text, settings->labels, error);
    if (count < 0)
        return error_set(error, count, ENV_LABEL ": %s", error->text);
    settings->label_count = (size_t)count;
    return 0;
}

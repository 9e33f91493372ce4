#include "settings.h"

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

// The program and its first argument. Profiles get passed around, and later arguments may hold secrets.
static void read_command(char *command, size_t size) {
    int descriptor = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    ssize_t length = descriptor < 0 ? 0 : read(descriptor, command, size - 1);
    if (descriptor >= 0)
        close(descriptor);
    command[length > 0 ? length : 0] = '\0';
    size_t program = strlen(command);
    if ((ssize_t)program + 1 < length && command[program + 1] != '-')
        command[program] = ' ';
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

#include "collector/host/warn.h"

#include "base/error.h"
#include "exporters/run_folder/run_folder.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static const int signals_of_writing[] = {SIGPIPE, SIGXFSZ};

static struct stat first_stderr;

struct shield {
    sigset_t mask, ours;
    int cancel_state;
};

static void raise_shield(struct shield *shield) {
    sigset_t pending;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &shield->cancel_state);
    sigpending(&pending);
    sigemptyset(&shield->ours);
    for (size_t i = 0; i < sizeof signals_of_writing / sizeof *signals_of_writing; i++)
        if (!sigismember(&pending, signals_of_writing[i]))
            sigaddset(&shield->ours, signals_of_writing[i]);
    pthread_sigmask(SIG_BLOCK, &shield->ours, &shield->mask);
}

static void lower_shield(const struct shield *shield) {
    sigtimedwait(&shield->ours, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &shield->mask, NULL);
    pthread_setcancelstate(shield->cancel_state, NULL);
}

__attribute__((constructor)) static void note_stderr(void) {
    fstat(STDERR_FILENO, &first_stderr);
}

static bool is_same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

// A program that has closed stderr gets its number for the next file, pipe or socket. Only a terminal, a log,
// or what stdout goes to as well, is taken for a redirection.
static bool stderr_is_for_messages(void) {
    struct stat now;
    struct stat out;
    if (fcntl(STDERR_FILENO, F_GETFD) != 0 || fstat(STDERR_FILENO, &now) < 0)
        return false;
    return is_same_file(&now, &first_stderr) || isatty(STDERR_FILENO) ||
           (fcntl(STDERR_FILENO, F_GETFL) & O_APPEND) ||
           (fstat(STDOUT_FILENO, &out) == 0 && is_same_file(&now, &out));
}

void warn_user(const char *format, ...) {
    struct error message;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message.text, sizeof message.text, format, arguments);
    va_end(arguments);

    struct shield shield;
    raise_shield(&shield);
    if (stderr_is_for_messages())
        error_print("%s", message.text);
    lower_shield(&shield);
}

void warn_launcher(const char *folder, const char *run, const char *failure) {
    struct shield shield;
    raise_shield(&shield);
    run_notes_add(folder, run, failure);
    lower_shield(&shield);
}

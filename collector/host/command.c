#include "collector/host/command.h"

#include "base/file_thread.h"
#include "base/prefix.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

// Python's options that take no value.
#define PYTHON_FLAGS "BEIOPSbdiqsuvx"

// The path that exec was given. It lies beyond what setproctitle() overwrites.
static const char *executed_path(void) {
    const char *path = (const char *)getauxval(AT_EXECFN);
    return path ? path : "";
}

// argv[0] may be any text, such as a title with all the arguments in it.
static bool names_program(const char *word) {
    const char *path = executed_path();
    size_t length = strlen(word);
    if (length && length <= strlen(path) && strcmp(path + strlen(path) - length, word) == 0)
        return true;
    struct stat named; // the interpreter of a script with #!
    struct stat running;
    return stat(word, &named) == 0 && stat("/proc/self/exe", &running) == 0 &&
           named.st_dev == running.st_dev && named.st_ino == running.st_ino;
}

static bool is_python(const char *program) {
    const char *name = basename(program);
    if (!starts_with(name, "python"))
        return false;
    const char *version = name + strlen("python");
    return !version[strspn(version, "0123456789.dt")];
}

// Joins the words up to the script or module. Any other option, such as -c, ends them before it.
static void join_python_words(char *words, size_t length) {
    for (char *end = words + strlen(words); end + 1 < words + length && end[1];) {
        char *word = end + 1;
        const char *rest = *word == '-' ? word + 1 + strspn(word + 1, PYTHON_FLAGS) : NULL;
        if (rest && (!word[1] || (*rest && *rest != 'm')))
            return;
        *end = ' ';
        if (!rest || (*rest == 'm' && rest[1]))
            return;
        end = word + strlen(word);
    }
}

// Julia's options may have values. Its script is the first word that names a file of Julia code.
static void join_julia_script(char *words, size_t length) {
    char *end = words + strlen(words);
    for (char *word = end + 1; word < words + length; word += strlen(word) + 1) {
        if (fnmatch("[!-]*.jl", word, 0) == 0 && access(word, R_OK) == 0) {
            memmove(end + 1, word, strlen(word) + 1);
            *end = ' ';
            return;
        }
    }
}

struct cmdline {
    char *text;
    ssize_t length;
};

static void read_cmdline(void *argument) {
    struct cmdline *cmdline = argument;
    int descriptor = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    cmdline->length = descriptor < 0 ? 0 : read(descriptor, cmdline->text, (size_t)cmdline->length);
    if (descriptor >= 0)
        close(descriptor);
}

void command_read(char *command, size_t size) {
    struct cmdline cmdline = {command, (ssize_t)size - 1};
    file_thread_run(read_cmdline, &cmdline);
    ssize_t length = cmdline.length;
    command[length > 0 ? length : 0] = '\0';
    if (length <= 0 || !names_program(command))
        (void)snprintf(command, size, "%s", executed_path());
    else if (is_python(command))
        join_python_words(command, (size_t)length);
    else if (strcmp(basename(command), "julia") == 0)
        join_julia_script(command, (size_t)length);
}

void command_strip_arguments(char *thread_name) {
    char *space = strchr(thread_name, ' ');
    if (space && starts_with(program_invocation_name, thread_name))
        *space = '\0';
}

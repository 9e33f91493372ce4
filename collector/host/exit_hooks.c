#include "collector/host/exit_hooks.h"

#include "collector/host/discovery/hooks.h"
#include "collector/host/redirect.h"
#include "collector/host/warn.h"

#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static const struct exit_hooks_listener *_Atomic current_listener;
static _Atomic pid_t owner; // a child of vfork shares our memory

static struct {
    __typeof__(_exit) *exit;
    __typeof__(execve) *execve, *execvpe;
    __typeof__(fexecve) *fexecve;
    int (*execveat)(int, const char *, char *const *, char *const *, int);
    __typeof__(kill) *kill;
    void (*abort)(void);
} libc;

static bool announce_end(bool has_succeeded) {
    if (getpid() != owner)
        return false;
    atomic_load(&current_listener)->before(has_succeeded);
    return true;
}

static bool announce(void) {
    return announce_end(true);
}

static void before_quick_exit(void) {
    announce();
}

static void exit_now(int status) {
    announce_end(status == 0);
    libc.exit(status);
}

// So C++ ends after an exception that nothing has caught.
static void own_abort(void) {
    if (getpid() == owner)
        atomic_load(&current_listener)->before_abort();
    libc.abort();
}

static int fail(bool was_announced) {
    int cause = errno;
    if (was_announced)
        atomic_load(&current_listener)->after_failure();
    errno = cause;
    return -1;
}

// So Python ends after a KeyboardInterrupt that nothing has caught.
static int own_kill(pid_t pid, int signal_number) {
    struct sigaction action;
    bool was_announced = signal_number == SIGINT && pid == owner && sigaction(SIGINT, NULL, &action) == 0 &&
                         action.sa_handler == SIG_DFL && announce();
    int result = libc.kill(pid, signal_number);
    fail(was_announced); // the signal may be blocked
    return result;
}

// Python tries each folder of the PATH in turn.
static int exec_file(const char *path, char *const *arguments, char *const *variables) {
    bool was_announced = path && access(path, X_OK) == 0 && announce();
    libc.execve(path, arguments, variables);
    return fail(was_announced);
}

static int exec_on_path(const char *name, char *const *arguments, char *const *variables) {
    bool was_announced = announce();
    libc.execvpe(name, arguments, variables);
    return fail(was_announced);
}

static int exec_descriptor(int file, char *const *arguments, char *const *variables) {
    bool was_announced = announce();
    libc.fexecve(file, arguments, variables);
    return fail(was_announced);
}

static int exec_at(int folder, const char *path, char *const *arguments, char *const *variables, int flags) {
    bool was_announced = announce();
    libc.execveat(folder, path, arguments, variables, flags);
    return fail(was_announced);
}

static int own_execv(const char *path, char *const *arguments) {
    return exec_file(path, arguments, environ);
}

static int own_execvp(const char *name, char *const *arguments) {
    return exec_on_path(name, arguments, environ);
}

// It may run after a vfork, and so cannot allocate.
static int exec_list(__typeof__(execve) *exec, const char *path, const char *first, va_list rest,
                     bool has_variables) {
    va_list counted;
    va_copy(counted, rest);
    size_t count = 1;
    for (const char *word = first; word; word = va_arg(counted, const char *))
        count++;
    va_end(counted);
    const char **arguments = (const char **)alloca(count * sizeof *arguments);
    arguments[0] = first;
    for (size_t i = 1; i < count; i++)
        arguments[i] = va_arg(rest, const char *);
    return exec(path, (char *const *)arguments, has_variables ? va_arg(rest, char *const *) : environ);
}

#define EXEC_LIST(name, exec, has_variables)                            \
    static int name(const char *path, const char *first, ...) {         \
        va_list rest;                                                   \
        va_start(rest, first);                                          \
        int result = exec_list(exec, path, first, rest, has_variables); \
        va_end(rest);                                                   \
        return result;                                                  \
    }

EXEC_LIST(own_execl, exec_file, false)
EXEC_LIST(own_execle, exec_file, true)
EXEC_LIST(own_execlp, exec_on_path, false)

void exit_hooks_watch(const struct exit_hooks_listener *listener) {
    current_listener = listener;
    owner = getpid();
    if (libc.exit || !hook_is_allowed(HOOK_EXIT))
        return;
    struct redirection redirections[] = {
        {"_exit", .replacement = exit_now},       {"execve", .replacement = exec_file},
        {"execvpe", .replacement = exec_on_path}, {"fexecve", .replacement = exec_descriptor},
        {"execveat", .replacement = exec_at},     {"kill", .replacement = own_kill},
        {"abort", .replacement = own_abort},      {"_Exit", .replacement = exit_now},
        {"execv", .replacement = own_execv},      {"execvp", .replacement = own_execvp},
        {"execl", .replacement = own_execl},      {"execle", .replacement = own_execle},
        {"execlp", .replacement = own_execlp}};
    enum { COUNT = sizeof redirections / sizeof *redirections };
    // Only libc's own are replaced. Another tool's wrapper calls them in the end, or has their addresses
    // already.
    void *library = dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD);
    for (size_t i = 0; library && i < COUNT; i++)
        redirections[i].original = dlsym(library, redirections[i].name);
    dlerror(); // the program's next dlerror must not return our error
    libc = (__typeof__(libc)){redirections[0].original, redirections[1].original, redirections[2].original,
                              redirections[3].original, redirections[4].original, redirections[5].original,
                              redirections[6].original};
    if (!library || at_quick_exit(before_quick_exit) != 0 || !redirect_functions(redirections, COUNT))
        warn_user(
            "this system forbids watching for exec and _exit, so the last second before one would be lost");
    else
        hook_note_on(HOOK_EXIT);
}

#include "collector/host/helper_process.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STACK_BYTES = 64 << 10 };

struct start {
    const char *path;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    int failure;
};

static int spawn(void *argument) {
    struct start *start = argument;
    start->failure = posix_spawn(NULL, start->path, &start->actions, &start->attributes,
                                 (char *[]){(char *)start->path, NULL}, (char *[]){NULL});
    return 0;
}

// A process that calls exec signals its parent when it ends. So one in between, which does not, is that
// parent. It shares our memory, so nothing is copied and no fork handler runs.
int helper_process_start(const char *path, int input, struct error *error) {
    struct start start = {.path = path};
    sigset_t signals;
    posix_spawn_file_actions_init(&start.actions);
    posix_spawn_file_actions_adddup2(&start.actions, input, STDIN_FILENO);
    posix_spawnattr_init(&start.attributes);
    posix_spawnattr_setflags(&start.attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&start.attributes, &signals);
    sigaddset(&signals, SIGALRM);
    posix_spawnattr_setsigdefault(&start.attributes, &signals);
    _Alignas(16) char stack[STACK_BYTES];
    pid_t between = clone(spawn, stack + sizeof stack, CLONE_VM | CLONE_VFORK, &start);
    if (between < 0)
        start.failure = errno;
    else
        waitpid(between, NULL, (int)__WCLONE);
    posix_spawn_file_actions_destroy(&start.actions);
    posix_spawnattr_destroy(&start.attributes);
    errno = start.failure;
    return start.failure ? error_set(error, -start.failure, "cannot start %s: %m", path) : 0;
}

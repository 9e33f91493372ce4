// exec, _exit and quick_exit end a program without its exit handlers. Python's os._exit and os.exec* use
// them, and after Ctrl-C it ends by sending itself SIGINT.
#pragma once

#include <stdbool.h>

struct exit_hooks_listener {
    // All may run in a signal handler.
    void (*before)(bool has_succeeded); // true for _exit(0) and exec
    void (*after_failure)(void);        // the exec has returned
    void (*before_abort)(void);
};

// Puts functions of ours around libc's, for the calling process alone. Safe to call again.
void exit_hooks_watch(const struct exit_hooks_listener *listener);

// A signal sent to the whole job, as Ctrl-C is, reaches the child by itself, and a second would cut its
// clean-up short. Nothing in a signal says who else got it, so an idle child of ours, the probe, is asked
// whether it got the signal too.
#pragma once

#include <signal.h>
#include <stdbool.h>

struct signal_probe {
    pid_t pid;
    int socket;
};

// `signals` must be blocked. `command` is the part of our own argv that the child runs. A probe that could
// not start reports no signal.
struct signal_probe signal_probe_start(const sigset_t *signals, char **command);
// Whether it got that signal too, just now.
bool signal_probe_got(struct signal_probe probe, int signal_number);
void signal_probe_stop(struct signal_probe probe);

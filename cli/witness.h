// A signal sent to the whole job, as Ctrl-C is, reaches the child by itself, and a second would cut its
// clean-up short. Nothing in a signal says who else got it, so an idle process of ours stands by to be asked.
#pragma once

#include <signal.h>
#include <stdbool.h>

struct witness {
    pid_t pid;
    int socket;
};

// `signals` must be blocked. `command` is the part of our own argv that the child runs. A witness that could
// not start never got anything.
struct witness witness_start(const sigset_t *signals, char **command);
// Whether it got that signal too, just now.
bool witness_got(struct witness witness, int signal_number);
void witness_dismiss(struct witness witness);

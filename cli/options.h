// Reading a subcommand's options. On --help or a mistake these print, and exit.
#pragma once

#include <getopt.h>
#include <stddef.h>

struct options {
    const char *short_options; // for getopt_long, after its leading ":"; has "h"
    const struct option *long_options;
    const char *help;
};

// The next option, with its value in optarg, or -1 after the last.
int options_next(int argc, char **argv, const struct options *options);
// Prints one line and exits.
__attribute__((noreturn, format(printf, 1, 2))) void options_fail(const char *format, ...);

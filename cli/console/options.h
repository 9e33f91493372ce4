// Reading a subcommand's options. On --help or a mistake these print, and exit.
#pragma once

#include "exporters/formats/export.h"

#include <getopt.h>
#include <stddef.h>

enum { DEFAULT_TOP = 10, OPTION_OWN = 255 };

// options_next takes this one itself. It adds to ENV_OWN, so that a command that is run has it too.
// clang-format off
#define OWN_OPTION {"own", required_argument, NULL, OPTION_OWN}
// clang-format on
#define OWN_HELP                                                                        \
    "\nTo say which code is yours:\n"                                                   \
    "  --own PATTERN  this package, folder or library, such as mypackage or libcudf;\n" \
    "                 or as '!third_party', not that. It adds to $CUFLAME_OWN\n"

struct options {
    const char *short_options; // for getopt_long, after its leading ":"; has "h"
    const struct option *long_options;
    const char *help;
};

// The next option, with its value in optarg, or -1 after the last.
int options_next(int argc, char **argv, const struct options *options);
size_t options_read_top(const char *text);
// The length of the key in KEY=VALUE.
size_t options_check_label(const char *text);
// For 'f', 'm', 'F', 'g', 'S' and 'o': the format, metric, frames, label to group by, --no-source, and
// output.
void options_take_export_word(struct export_words *words, int option, const char *value);
// Prints one line and exits.
__attribute__((noreturn, format(printf, 1, 2))) void options_fail(const char *format, ...);

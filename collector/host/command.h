// What a profile may say of the process's command line. Profiles get passed around, and arguments can hold
// secrets.
#pragma once

#include <stddef.h>

// The program, and for Python or Julia its script or module.
void command_read(char *command, size_t size);
// setproctitle() names the thread after the start of the title, and new threads inherit that. Cuts such a
// name to its first word.
void command_strip_arguments(char *thread_name);

// The subcommands. Each takes its own name as argv[0] and returns the exit status.
#pragma once

#include "cli/console/terminal.h"

int command_run(int argc, char **argv);
int command_attach(int argc, char **argv);
int command_status(int argc, char **argv);
int command_summary(int argc, char **argv);
int command_export(int argc, char **argv);
int command_diff(int argc, char **argv);
int command_trace(int argc, char **argv);
int command_serve(int argc, char **argv);
int command_doctor(int argc, char **argv);

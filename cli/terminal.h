// Where the program's output goes.
#pragma once

#include "text_table.h"

// The width is COLUMNS, else the terminal's. Colour needs a terminal, and NO_COLOR unset or empty.
struct terminal terminal_of(FILE *out);
// Flushes stdout. Returns `status`, or EXIT_TROUBLE after saying why the output is incomplete.
int terminal_finish(int status);

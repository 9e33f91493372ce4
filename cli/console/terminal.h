// Where the program's output goes.
#pragma once

#include "exporters/report/text_table.h"

// The exit status when cuflame itself failed, or was used wrongly.
enum { EXIT_TROUBLE = 2 };

// The width is COLUMNS, else the terminal's. Colour needs a terminal, and NO_COLOR unset or empty.
struct terminal terminal_of(FILE *out);
// Flushes stdout. Returns `status`, or EXIT_TROUBLE after saying why the output is incomplete.
int terminal_finish(int status);

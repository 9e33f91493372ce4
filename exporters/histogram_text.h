// Durations as a bar chart in a terminal.
#pragma once

#include "durations.h"
#include "text_table.h"

// A line for each power of two from the shortest to the longest, under the title.
void histogram_print(const struct terminal *terminal, const char *title, const struct durations *durations);

// Durations as a bar chart in a terminal.
#pragma once

#include "exporters/report/text_table.h"
#include "stackmerge/model/durations.h"

// A line for each power of two from the shortest to the longest, under the title.
void histogram_print(const struct terminal *terminal, const char *title, const struct durations *durations);

// Notices that the program has closed the driver's descriptors. A flush can make the driver write to one of
// them, whose number may by then be that of a file of the program's. For one thread at a time.
#pragma once

#include <stdbool.h>

// `has_context` says that the driver must have opened them by now, if it ever will. `only_if_reused` is for
// the last flush, before which the driver may have closed them itself.
bool driver_files_are_gone(bool has_context, bool only_if_reused);
// They are from early in the driver's start.
bool driver_files_are_open(void);

// Asks cuflame-dwarf for the source lines at an address, and starts it when it is first needed. For one
// thread at a time.
//
// The thread that asks also collects records, so it waits for a second or so at most. After that every
// question is late, until the program has caught up.
#pragma once

#include "dwarf/protocol/protocol.h"

#include <stdbool.h>

enum lookup { LOOKUP_DONE, LOOKUP_LATE, LOOKUP_FAILED };

// `*answer` lasts until the next call. After a failure, of which it warns once, ask no more about that file.
enum lookup dwarf_client_ask(const struct dwarf_question *question, const struct dwarf_answer **answer);
bool dwarf_client_is_late(void);
// Ends the program, which frees its memory, unless it is late.
void dwarf_client_stop(void);

// Gives a heartbeat its stacks, while the program's threads run or block: with no signal and no GIL. It is
// for one thread of ours, with a stack that suits the demangler.
#pragma once

#include "collector/heartbeat/progress.h"
#include "collector/join/stack_resolver.h"
#include "collector/settings/settings.h"
#include "collector/stacks/runtime.h"

enum { OBSERVER_STACK_BYTES = 32 << 20 };

// All zero is a new one. It keeps the frames that it has named.
struct observer {
    struct stack_store store;
    struct stack_resolver *resolver;
};

void observer_free(struct observer *observer);
// With its labels, threads and launches. NULL without memory.
struct heartbeat *observer_look(struct observer *observer, const struct settings *settings,
                                const struct progress_seen *seen, int64_t now_ns);

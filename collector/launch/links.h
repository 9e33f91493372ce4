// The threads that are waiting while worker threads launch for them, as in PyTorch's backward(). The workers
// take the caller's stack for the root of their own.
#pragma once

#include "collector/stacks/catalog.h"

// The caller passes the result to links_leave.
int links_enter(struct site site);
void links_leave(int place);
// The one caller; or what several have in common, and a marker. With none, `site` stays. Takes no lock.
void links_site(struct site *site);

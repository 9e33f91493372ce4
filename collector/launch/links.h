// Who is in PyTorch's backward() at the moment. The callers say so here, and the autograd threads, which do
// their work, take it for the root of their own stacks.
#pragma once

#include "collector/stacks/catalog.h"

// The caller passes the result to links_leave.
int links_enter(struct site site);
void links_leave(int place);
// The one caller; or what several have in common, and a marker. With none, `site` stays. Takes no lock.
void links_site(struct site *site);

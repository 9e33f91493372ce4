// Who is in PyTorch's backward() at the moment. The callers say so here, and the autograd threads, which do
// their work, take it for the root of their own stacks.
#pragma once

#include "stacks/catalog.h"

// The caller passes the result to callers_leave.
int callers_enter(struct site site);
void callers_leave(int place);
// The one caller; or what several have in common, and a marker. With none, `site` stays. Takes no lock.
void callers_site(struct site *site);

// Answers to queries as JSON, for the Python package. No file holds these, so they have no version.
// Both return 0 or -ENOMEM; errors of `out` are left in its flag.
#pragma once

#include "stackmerge/view/flame.h"
#include "stackmerge/view/groups.h"

#include <stdio.h>

// A list of [parent, kind, name, file, line, is the user's, ns, count, bytes]. The first, which is the root,
// also has the notice that these are estimates, or "".
int query_json_write_flame(FILE *out, const struct profile *profile, const struct selection *selection,
                           const struct flame_shape *shape);
// "groups", a list of [label, label, bucket's start in ns, its width, kind, ns, count, bytes, moved by,
// coverage]; and "losses". A call's bytes are those that it allocated.
int query_json_write_groups(FILE *out, const struct profile *profile, const struct selection *selection,
                            const struct grouping *grouping);

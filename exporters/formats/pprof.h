// pprof's gzipped protocol buffer, with every metric and label.
#pragma once

#include "stackmerge/view/call_tree.h"

#include <stdio.h>

// The reading's metric is the one that pprof shows first. Returns 0 or -ENOMEM; errors of `out` are left in
// its flag.
int pprof_write(FILE *out, const struct profile *profile, const struct reading *reading);

// speedscope's own JSON.
#pragma once

#include "stackmerge/view/call_tree.h"

#include <stdio.h>

// speedscope shows one of the file's profiles at a time. There is one for each metric, the reading's first;
// or, with a label to group by, one for each of its values. Returns 0 or -ENOMEM; errors of `out` are left in
// its flag.
int speedscope_write(FILE *out, const struct profile *profile, const struct reading *reading);

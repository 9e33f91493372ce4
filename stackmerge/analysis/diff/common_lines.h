// Where only one side of a diff was built with debug information, both go by their native functions.
#pragma once

#include "stackmerge/model/copier.h"

// If `other` has no native lines, has the copier leave out its own. Returns 0 or -ENOMEM.
int common_lines_keep(struct copier *copier, const struct profile *other);

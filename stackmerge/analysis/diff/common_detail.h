// Where only one side of a diff has Python's classes, or samples of the host, its frames would match nothing.
#pragma once

#include "stackmerge/model/profile.h"

// A copy of `profile` without what `other` cannot have. NULL without memory.
struct profile *common_detail_keep(const struct profile *profile, const struct profile *other);

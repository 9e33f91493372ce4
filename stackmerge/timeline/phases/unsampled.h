// Under a budget, busy time is estimated well, but gaps are not: the rare long ones are missed. This adds the
// time that is then neither busy nor idle as the gap IDLE_UNSAMPLED, so that shares are of all the time.
#pragma once

#include "stackmerge/model/profile.h"

// For a copy with its phases as labels. Returns 0 or -ENOMEM.
int unsampled_add(struct profile *profile);

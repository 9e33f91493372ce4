// The stand-in CUPTI's records, for its callbacks' half.
#pragma once

#include "bridge.h"

void activity_record(const struct work *work);

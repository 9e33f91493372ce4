// The stand-in CUPTI's records, for its callbacks' half.
#pragma once

#include "bridge.h"

bool activity_record(const struct work *work);
bool activity_records_kernels(void);
void activity_overwrite(uint32_t correlation_id, uint64_t end_ns);
bool activity_hooks_launches(void);

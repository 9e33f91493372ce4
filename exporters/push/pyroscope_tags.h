// Labels as the tags of Pyroscope's series.
#pragma once

#include "exporters/push/pyroscope.h"

// Gives each label set that a sample has its series' id in `pyroscope->series`, plus 1. A series' text is its
// tags, fit for a URL and each after a comma. Returns 0 or -ENOMEM.
int pyroscope_find_series(struct pyroscope *pyroscope, const struct profile *delta, uint32_t *by_set);

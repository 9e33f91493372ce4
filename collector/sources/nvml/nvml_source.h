// The GPUs' counters, for a trace. A thread of its own reads them, since NVML's calls take too long for the
// collector thread. Start it once the process uses CUDA. Without NVML it has no readings.
#pragma once

#include "collector/sources/source.h"

extern const struct source nvml_source;

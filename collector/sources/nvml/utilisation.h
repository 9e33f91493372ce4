// How busy the process's GPUs are by NVML, which counts every process's kernels. It needs no CUPTI.
#pragma once

// Of the busiest on which it has its primary context, in the last second or less. -1 if that is not known.
int nvml_busy_percent(void);

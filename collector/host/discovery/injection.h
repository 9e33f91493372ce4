// CUDA_INJECTION64_PATH: the one library that the driver loads, and calls, as it starts.
#pragma once

#include "base/error.h"

#include <stdbool.h>

#define ENV_INJECTION "CUDA_INJECTION64_PATH"

// Whether it names a libcuflame.so that is to record the whole process, as under `cuflame run`.
bool injection_is_ours(void);
// The library of another tool that it names, or NULL.
const char *injection_of_other_tool(void);
// Has the driver call this libcuflame.so, which then records only what the process has asked for, and in
// other processes nothing. False if the variable is taken.
bool injection_request(void);
// Once the driver has called. Returns whether that was on such a request.
bool injection_end_request(void);
// Around the driver's call of us. Meanwhile the program cannot have used it yet.
void injection_set_under_way(bool is_under_way);
bool injection_is_under_way(void);

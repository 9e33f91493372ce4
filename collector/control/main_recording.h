// The process's main recording: that of `cuflame run` and of cuflame_start. main_recording.c has the
// library's entry points, which all lead to it. These need the control lock.
#pragma once

#include "collector/control/lifecycle.h"

// Does nothing if it is open, unless it awaits CUDA.
int main_recording_start(const struct settings_overrides *overrides, struct error *error);
bool main_recording_is_open(void);
// Hands it over, to be closed. NULL if it is not open.
struct recording *main_recording_take(void);

// Whether CUPTI is to show us each module that is loaded, for device_launch.h.
//
// For that it copies the module's cubin, and keeps the copy: 130 MB in a PyTorch job. So it is asked not to
// while all the code that has been loaded is of libraries that never launch from the device.
#pragma once

#include "collector/sources/cupti/client/api.h"

// It asks for the callbacks that it needs.
void module_watch_open(CUpti_SubscriberHandle subscriber);
// For each callback of a driver call that is not timed.
void module_watch_take_call(CUpti_CallbackId id, const CUpti_CallbackData *data);

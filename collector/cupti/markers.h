// A marker is a memset of cuflame's own, queued in the stream right before or after a launch. Its record has
// the launch's correlation id, and so tells when work that has no such record began or ended.
#pragma once

#include "calls.h"

// Its size in bytes.
enum marker { MARKER_OF_END = 1, MARKER_OF_START = 2 };

// Within a callback of the launch. These make CUDA calls, which may have callbacks of their own.
// False if the stream is being captured, or if there is no memory to set.
bool markers_prepare(const struct call *call);
void markers_queue(const struct call *call, enum marker marker);
// Whether earlier work on the launch's stream has yet to end.
bool markers_stream_is_busy(const struct call *call);

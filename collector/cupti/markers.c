#include "markers.h"

#include "api.h"

#include <stdatomic.h>

enum { CONTEXTS = 256 };

// A few bytes in each context, which go with it.
static struct {
    _Atomic CUdeviceptr address;
    _Atomic uint32_t context_id;
} targets[CONTEXTS];

static bool runs_work(const struct call *call) {
    CUstreamCaptureStatus status;
    return call->context && cupti.is_capturing(calls_stream(call), &status) == CUDA_SUCCESS &&
           status == CU_STREAM_CAPTURE_STATUS_NONE;
}

bool markers_stream_is_busy(const struct call *call) {
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED; // as for the allocation below
    if (!runs_work(call) || cupti.exchange_capture_mode(&mode) != CUDA_SUCCESS)
        return false;
    CUresult result = cupti.query_stream(calls_stream(call));
    cupti.exchange_capture_mode(&mode);
    return result == CUDA_ERROR_NOT_READY;
}

bool markers_prepare(const struct call *call) {
    if (!runs_work(call))
        return false;
    uint32_t slot = call->context_id % CONTEXTS;
    if (targets[slot].context_id == call->context_id && targets[slot].address)
        return true;
    // In any other mode an allocation would spoil a capture that is under way on another stream.
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    if (cupti.exchange_capture_mode(&mode) != CUDA_SUCCESS)
        return false;
    CUdeviceptr address = 0;
    CUresult result = cupti.allocate(&address, MARKER_OF_START);
    cupti.exchange_capture_mode(&mode);
    if (result != CUDA_SUCCESS)
        return false;
    targets[slot].address = address;
    targets[slot].context_id = call->context_id;
    return true;
}

void markers_queue(const struct call *call, enum marker marker) {
    cupti.set_bytes(targets[call->context_id % CONTEXTS].address, 0, marker, calls_stream(call));
}

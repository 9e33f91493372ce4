// CUPTI's functions, and the driver's, found at run time. One binary serves CUPTI 12 and 13.
#pragma once

#include "base/error.h"

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <stdbool.h>

enum { MAX_CALLBACK_ID = 2048 };

struct cupti_api {
    void *library;    // its dlopen handle
    uint32_t version; // CUPTI_API_VERSION
    __typeof__(cuptiGetResultString) *result_string;
    __typeof__(cuptiSubscribe) *subscribe;
    // cuptiSubscribe_v2, which is NULL before CUPTI 13.
    CUptiResult (*subscribe_by_name)(CUpti_SubscriberHandle *, CUpti_CallbackFunc, void *, void *);
    __typeof__(cuptiUnsubscribe) *unsubscribe;
    __typeof__(cuptiEnableCallback) *enable_callback;
    __typeof__(cuptiEnableDomain) *enable_domain;
    __typeof__(cuptiEnableAllDomains) *enable_all_domains;
    __typeof__(cuptiGetCallbackName) *callback_name;
    __typeof__(cuptiActivityRegisterTimestampCallback) *register_clock;
    __typeof__(cuptiActivitySetAttribute) *set_attribute;
    __typeof__(cuptiActivityEnableContext) *enable_context;
    __typeof__(cuptiActivityDisableContext) *disable_context;
    __typeof__(cuptiActivityRegisterCallbacks) *register_buffers;
    __typeof__(cuptiActivityEnable) *enable;
    __typeof__(cuptiActivityEnableAndDump) *enable_and_dump;
    __typeof__(cuptiActivityDisable) *disable;
    __typeof__(cuptiActivityFlushAll) *flush;
    __typeof__(cuptiActivityGetNextRecord) *next_record;
    __typeof__(cuptiActivityGetNumDroppedRecords) *dropped;
    __typeof__(cuptiFinalize) *finalize;
    __typeof__(cuptiGetDeviceId) *device_of;
    __typeof__(cuptiGetGraphNodeId) *node_id;
    CUptiResult (*exec_id)(CUgraphExec, uint32_t *); // cuptiGetGraphExecId, which fails before CUPTI 12.3
    __typeof__(cuptiActivityConfigureUnifiedMemoryCounter) *configure_migration;
    __typeof__(cuDeviceGet) *device;
    __typeof__(cuDevicePrimaryCtxGetState) *context_state;
    __typeof__(cuDevicePrimaryCtxRetain) *retain_context;
    __typeof__(cuDevicePrimaryCtxRelease) *release_context;
    __typeof__(cuCtxPushCurrent) *push_context;
    __typeof__(cuCtxPopCurrent) *pop_context;
    __typeof__(cuCtxSynchronize) *synchronise;
    __typeof__(cuGraphNodeGetType) *node_type;
    __typeof__(cuGraphGetNodes) *graph_nodes;
    __typeof__(cuGraphKernelNodeGetParams) *kernel_node_parameters;
    // cuFuncGetName and cuKernelGetName, which fail before CUDA 12.3.
    CUresult (*function_name)(const char **, CUfunction), (*kernel_name)(const char **, CUkernel);
    __typeof__(cuFuncGetAttribute) *function_attribute;
    __typeof__(cuKernelGetAttribute) *kernel_attribute;
    __typeof__(cuStreamIsCapturing) *is_capturing;
    __typeof__(cuStreamQuery) *query_stream;
    __typeof__(cuThreadExchangeStreamCaptureMode) *exchange_capture_mode;
    __typeof__(cuMemAlloc) *allocate;
    __typeof__(cuMemsetD8Async) *set_bytes;
};

// Filled by cupti_api_load.
extern struct cupti_api cupti;

// Safe to call again. Once the driver has started, that may choose another CUPTI, which suits the GPUs.
int cupti_api_load(struct error *error);
// Returns 0 for CUPTI_SUCCESS. Otherwise says that `action` failed, and why.
int cupti_api_check(CUptiResult result, const char *action, struct error *error);

// A forced flush does not wait for launches that are under way. So CUPTI may go on to write a record, and
// later its times, into a buffer that it gives back during one.
CUptiResult cupti_api_flush(uint32_t flags);
bool cupti_api_is_forcing_flush(void);

// Asking CUPTI anything before could start it.
bool cupti_api_driver_has_started(void);
// The ordinal of a context's device, or UINT8_MAX. A callback may ask.
uint8_t cupti_api_device_of(void *context);

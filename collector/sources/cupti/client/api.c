#include "collector/sources/cupti/client/api.h"

#include "collector/host/devices.h"
#include "collector/host/discovery/discovery.h"
#include "collector/host/slow_path.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>

struct cupti_api cupti;

static void *find(const struct library *library, const char *name, int *result, struct error *error) {
    void *function = dlsym(library->handle, name);
    if (!function)
        *result = error_set(error, -ENOSYS, "%s has no %s", library->path, name);
    return function;
}

static int not_supported(void) {
    return CUDA_ERROR_NOT_SUPPORTED;
}

// Without these the profile only lacks detail.
static void *find_optional(const struct library *library, const char *name) {
    void *function = dlsym(library->handle, name);
    dlerror();
    return function ? function : (void *)not_supported;
}

int cupti_api_load(struct error *error) {
    static bool loaded;
    static struct library driver;
    static struct library library;
    static bool knew_gpus;
    if (loaded && knew_gpus)
        return 0;
    int version = 0;
    int result = discovery_open_driver(&driver, &version, error);
    if (result < 0)
        return result;
    devices_init(driver.handle);
    struct capabilities gpus = discovery_capabilities(&driver);
    const void *before = library.handle;
    result = discovery_open_cupti(&library, version, gpus, NULL, error);
    knew_gpus = gpus.lowest && result == 0;
    if (result < 0 || (loaded && library.handle == before))
        return result;
    cupti.library = library.handle;
    cupti.result_string = find(&library, "cuptiGetResultString", &result, error);
    cupti.subscribe = find(&library, "cuptiSubscribe", &result, error);
    cupti.unsubscribe = find(&library, "cuptiUnsubscribe", &result, error);
    cupti.enable_callback = find(&library, "cuptiEnableCallback", &result, error);
    cupti.subscribe_by_name = dlsym(library.handle, "cuptiSubscribe_v2");
    cupti.exec_id = find_optional(&library, "cuptiGetGraphExecId");
    dlerror();
    cupti.enable_domain = find(&library, "cuptiEnableDomain", &result, error);
    cupti.enable_all_domains = find(&library, "cuptiEnableAllDomains", &result, error);
    cupti.register_clock = find(&library, "cuptiActivityRegisterTimestampCallback", &result, error);
    cupti.set_attribute = find(&library, "cuptiActivitySetAttribute", &result, error);
    cupti.enable_context = find(&library, "cuptiActivityEnableContext", &result, error);
    cupti.disable_context = find(&library, "cuptiActivityDisableContext", &result, error);
    cupti.callback_name = find(&library, "cuptiGetCallbackName", &result, error);
    cupti.register_buffers = find(&library, "cuptiActivityRegisterCallbacks", &result, error);
    cupti.enable = find(&library, "cuptiActivityEnable", &result, error);
    cupti.enable_and_dump = find(&library, "cuptiActivityEnableAndDump", &result, error);
    cupti.disable = find(&library, "cuptiActivityDisable", &result, error);
    cupti.flush = find(&library, "cuptiActivityFlushAll", &result, error);
    cupti.next_record = find(&library, "cuptiActivityGetNextRecord", &result, error);
    cupti.dropped = find(&library, "cuptiActivityGetNumDroppedRecords", &result, error);
    cupti.finalize = find(&library, "cuptiFinalize", &result, error);
    cupti.device_of = find(&library, "cuptiGetDeviceId", &result, error);
    cupti.node_id = find(&library, "cuptiGetGraphNodeId", &result, error);
    cupti.configure_migration = find(&library, "cuptiActivityConfigureUnifiedMemoryCounter", &result, error);
    cupti.device = find(&driver, "cuDeviceGet", &result, error);
    cupti.context_state = find(&driver, "cuDevicePrimaryCtxGetState", &result, error);
    cupti.retain_context = find(&driver, "cuDevicePrimaryCtxRetain", &result, error);
    cupti.release_context = find(&driver, "cuDevicePrimaryCtxRelease_v2", &result, error);
    cupti.push_context = find(&driver, "cuCtxPushCurrent_v2", &result, error);
    cupti.pop_context = find(&driver, "cuCtxPopCurrent_v2", &result, error);
    cupti.synchronise = find(&driver, "cuCtxSynchronize", &result, error);
    cupti.node_type = find_optional(&driver, "cuGraphNodeGetType");
    cupti.graph_nodes = find_optional(&driver, "cuGraphGetNodes");
    cupti.kernel_node_parameters = find_optional(&driver, "cuGraphKernelNodeGetParams_v2");
    cupti.function_name = find_optional(&driver, "cuFuncGetName");
    cupti.kernel_name = find_optional(&driver, "cuKernelGetName");
    cupti.function_attribute = find_optional(&driver, "cuFuncGetAttribute");
    cupti.kernel_attribute = find_optional(&driver, "cuKernelGetAttribute");
    cupti.is_capturing = find_optional(&driver, "cuStreamIsCapturing");
    cupti.query_stream = find_optional(&driver, "cuStreamQuery");
    cupti.exchange_capture_mode = find_optional(&driver, "cuThreadExchangeStreamCaptureMode");
    cupti.allocate = find_optional(&driver, "cuMemAlloc_v2");
    cupti.set_bytes = find_optional(&driver, "cuMemsetD8Async");
    CUptiResult (*get_version)(uint32_t *) = find_optional(&library, "cuptiGetVersion");
    get_version(&cupti.version);
    loaded = result == 0;
    return result;
}

int cupti_api_check(CUptiResult result, const char *action, struct error *error) {
    if (result == CUPTI_SUCCESS)
        return 0;
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        return error_set(
            error, -EBUSY,
            "another tool is using CUPTI (torch.profiler, Nsight or the like), and only one can at a time");
    const char *name = "unknown error";
    cupti.result_string(result, &name);
    return error_set(error, -EIO, "CUPTI could not %s: %s (%d); run `cuflame doctor`", action, name, result);
}

enum { LAUNCH_GRACE_NS = 2000000 };

static atomic_int forced_flushes;

CUptiResult cupti_api_flush(uint32_t flags) {
    int is_forced = (flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) != 0;
    // CUPTI frees its own notes of a buffer too. A thread that was preempted in a launch can finish
    // meanwhile.
    if (is_forced)
        slow_path_sleep(LAUNCH_GRACE_NS);
    forced_flushes += is_forced;
    CUptiResult result = cupti.flush(flags);
    forced_flushes -= is_forced;
    return result;
}

bool cupti_api_is_forcing_flush(void) {
    return forced_flushes > 0;
}

bool cupti_api_driver_has_started(void) {
    CUdevice device;
    return cupti.device(&device, 0) == CUDA_SUCCESS;
}

uint8_t cupti_api_device_of(void *context) {
    uint32_t ordinal = 0;
    return context && cupti.device_of(context, &ordinal) == CUPTI_SUCCESS && ordinal < UINT8_MAX
               ? (uint8_t)ordinal
               : UINT8_MAX;
}

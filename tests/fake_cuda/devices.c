// The driver's start, with injection, and its devices, contexts and modules.
#include "queue.h"

#include <dlfcn.h>
#include <elf.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

static atomic_bool has_started;

static void start(void) {
    queue_init();
    has_started = true;
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *library = path ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
    int (*initialise)(void) = library ? dlsym(library, "InitializeInjection") : NULL;
    if (initialise)
        initialise();
}

CUresult cuInit(unsigned flags) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) {
    *version = (int)setting("FAKE_CUDA_VERSION", 13000);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    struct api_call call = queue_enter(CUPTI_CB_DOMAIN_DRIVER_API, CALL(cuDeviceGetCount), NULL);
    *count = DEVICES;
    return queue_leave(&call, CUDA_SUCCESS);
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    *device = ordinal;
    if (!has_started)
        return CUDA_ERROR_NOT_INITIALIZED;
    return ordinal >= 0 && ordinal < DEVICES ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    int capability = (int)setting("FAKE_CUDA_CAPABILITY", 90);
    const int values[] = {[CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = capability / 10,
                          [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR] = capability % 10,
                          [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] =
                              (int)setting("FAKE_CUDA_MULTIPROCESSORS", 0),
                          [CU_DEVICE_ATTRIBUTE_CLOCK_RATE] = 1000000,
                          [CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE] = 1000000,
                          [CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH] = 4000};
    *value = attribute < sizeof values / sizeof *values ? values[attribute] : 0;
    return cuDeviceGet(&device, device);
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
    (void)snprintf(name, (size_t)size, "Stand-in %d (no GPU)", device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device) {
    memset(uuid->bytes, 0x11 * (device + 1), sizeof uuid->bytes);
    return CUDA_SUCCESS;
}

static struct CUctx_st contexts[DEVICES] = {{0}, {1}};
static atomic_int retained[DEVICES];
static _Thread_local CUcontext pushed_aside; // one deep

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    *context = &contexts[device];
    retained[device]++;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    retained[device]--;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
    queue_end_context(&contexts[device]);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active) {
    *flags = 0;
    *active = retained[device] > 0;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
    pushed_aside = current_context;
    current_context = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context) {
    *context = current_context;
    current_context = pushed_aside;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    current_context = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
    *device = current_context ? (CUdevice)current_context->device : 0;
    return current_context ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
    return CUDA_SUCCESS;
}

static CUresult make_module(CUmodule *module, const void *image) {
    const Elf64_Ehdr *header = image;
    if (strncmp(image, ELFMAG, SELFMAG) == 0)
        queue_tell_of_resource(
            CUPTI_CBID_RESOURCE_MODULE_LOADED,
            &(CUpti_ModuleResourceData){.pCubin = image,
                                        .cubinSize = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr)});
    *module = NULL;
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    struct api_call call = queue_enter(CUPTI_CB_DOMAIN_DRIVER_API, CALL(cuModuleLoadData),
                                       &(cuModuleLoadData_params){module, image});
    return queue_leave(&call, make_module(module, image));
}

// Like the real one, it makes the module only when that is needed.
CUresult cuLibraryLoadData(CUlibrary *library, const void *code, CUjit_option *jit_options, void **jit_values,
                           unsigned jit_count, CUlibraryOption *options, void **values, unsigned count) {
    struct api_call call = queue_enter(CUPTI_CB_DOMAIN_DRIVER_API, CALL(cuLibraryLoadData),
                                       &(cuLibraryLoadData_params){library, code, jit_options, jit_values,
                                                                   jit_count, options, values, count});
    *library = (CUlibrary)code;
    return queue_leave(&call, CUDA_SUCCESS);
}

CUresult cuLibraryGetModule(CUmodule *module, CUlibrary library) {
    return make_module(module, library);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    *function = (CUfunction)strdup(name);
    return CUDA_SUCCESS;
}

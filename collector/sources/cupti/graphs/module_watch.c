#include "collector/sources/cupti/graphs/module_watch.h"

#include "collector/host/discovery/injection.h"
#include "collector/host/loaded_objects.h"
#include "collector/host/slow_path.h"
#include "collector/launch/thread.h"
#include "stackmerge/rules/framework.h"

#include <cupti.h>
#include <pthread.h>
#include <stdatomic.h>

// The parameters of each load begin alike: where to put the handle, then the code or its file's name.
// CUDA 11's runtime loads by none of them. But each copy of a runtime counts the devices as it starts.
static const struct sign {
    CUpti_CallbackId id;
    bool has_image;
} signs[] = {{CUPTI_DRIVER_TRACE_CBID_cuLibraryLoadData, true},
             {CUPTI_DRIVER_TRACE_CBID_cuLibraryLoadFromFile, false},
             {CUPTI_DRIVER_TRACE_CBID_cuModuleLoad, false},
             {CUPTI_DRIVER_TRACE_CBID_cuModuleLoadData, true},
             {CUPTI_DRIVER_TRACE_CBID_cuModuleLoadDataEx, true},
             {CUPTI_DRIVER_TRACE_CBID_cuModuleLoadFatBinary, true},
             {CUPTI_DRIVER_TRACE_CBID_cuDeviceGetCount, false}};

enum { SIGNS = sizeof signs / sizeof *signs };

// It watches until a library is loaded as only CUDA 12 and later do. Other code has it watch for good, as the
// driver may make a module of that at any later time. So does code that may have been loaded before we
// subscribed.
enum state { MAYBE_CUDA_11, ONLY_KNOWN_CODE, OTHER_CODE };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic enum state state;
static CUpti_SubscriberHandle handle;

static void watch(bool is_on) {
    cupti.enable_callback(is_on, handle, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED);
}

void module_watch_open(CUpti_SubscriberHandle subscriber) {
    handle = subscriber;
    state = injection_is_under_way() ? MAYBE_CUDA_11 : OTHER_CODE;
    watch(true);
    for (size_t i = 0; i < SIGNS; i++)
        if (cupti.enable_callback(1, handle, CUPTI_CB_DOMAIN_DRIVER_API, signs[i].id) != CUPTI_SUCCESS)
            state = OTHER_CODE;
}

// The library that holds the code, or else the one that loads it.
static const char *owner_of(const void *image) {
    struct object holder;
    sigset_t signals;
    slow_path_enter(&signals);
    bool is_held = image && objects_find(image, &holder);
    slow_path_leave(&signals);
    if (is_held)
        return holder.path;
    struct launching_thread *thread = thread_current();
    return thread ? capture_calling_library(thread->capture) : "";
}

void module_watch_take_call(CUpti_CallbackId id, const CUpti_CallbackData *data) {
    const struct sign *sign = signs;
    while (sign < signs + SIGNS && sign->id != id)
        sign++;
    if (sign == signs + SIGNS || data->callbackSite != CUPTI_API_ENTER || state == OTHER_CODE)
        return;
    const cuLibraryLoadData_params *parameters = data->functionParams;
    const char *owner = owner_of(sign->has_image && parameters ? parameters->code : NULL);
    enum state next = id == CUPTI_DRIVER_TRACE_CBID_cuLibraryLoadData ? ONLY_KNOWN_CODE : MAYBE_CUDA_11;
    sigset_t signals;
    slow_path_enter(&signals);
    bool is_known =
        rule_matches(HOST_LAUNCHED_FILES, owner) ||
        (id == CUPTI_DRIVER_TRACE_CBID_cuDeviceGetCount && rule_matches(NEW_RUNTIME_FILES, owner));
    next = is_known ? next : OTHER_CODE;
    pthread_mutex_lock(&lock);
    if (next > state) {
        watch(next == OTHER_CODE);
        state = next;
    }
    pthread_mutex_unlock(&lock);
    slow_path_leave(&signals);
}

#include "collector/sources/counters/sampler/pm_sampler.h"

#include "collector/sources/counters/sampler/pm_api.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// 2,000 samples overflow 8 MiB, and fit 32.
enum { HARDWARE_BUFFER_BYTES = 16 << 20 };
enum { TENSOR_PERCENT, DRAM_TRAFFIC, COUNTERS };

// The chips name reading and writing in different ways, but their sum alike.
static const char *const names[COUNTERS] = {
    "sm__pipe_tensor_cycles_active_realtime.avg.pct_of_peak_sustained_elapsed", "dram__bytes.sum"};

struct image {
    uint8_t *data;
    size_t size;
};

struct pm_sampler {
    void *cupti, *host, *open;
    const char *chip; // that `host` and `config` are for
    uint32_t device;
    struct image config, data;
    // The first failure since a function of the header began. No call is made after it.
    int result;
    struct error *error;
};

static void explain(struct pm_sampler *sampler, const char *function, int code) {
    int (*result_string)(int, const char **) = dlsym(sampler->cupti, "cuptiGetResultString");
    const char *name = "an unknown error";
    if (result_string)
        result_string(code, &name);
    if (code == PM_NO_PRIVILEGE || code == PM_NO_PRIVILEGE_IN_GUEST)
        sampler->result = error_set(sampler->error, -EPERM,
                                    "only administrators may read this GPU's counters; run with CAP_PERFMON "
                                    "or CAP_SYS_ADMIN, or load the "
                                    "driver with NVreg_RestrictProfilingToAdminUsers=0");
    else if (code == PM_BUSY)
        sampler->result = error_set(sampler->error, -EBUSY,
                                    "another tool or process holds this GPU's counters, and only one can; "
                                    "end Nsight, or pause DCGM with "
                                    "`dcgmi profile --pause`");
    else
        sampler->result = error_set(sampler->error, code == PM_OVERFLOW ? -EOVERFLOW : -ENOTSUP,
                                    "%s gave %s (%d); PM sampling needs a whole GPU of Ampere or later, "
                                    "which no other tool is profiling",
                                    function, name, code);
}

static void call(struct pm_sampler *sampler, const char *function, void *parameters) {
    int (*found)(void *) = sampler->result ? NULL : dlsym(sampler->cupti, function);
    int code = found ? found(parameters) : 0;
    if (code)
        explain(sampler, function, code);
    else if (!found && !sampler->result)
        sampler->result = error_set(sampler->error, -ENOSYS,
                                    "this CUPTI has no %s; use that of CUDA 12.6 or later", function);
}

static void call_on(struct pm_sampler *sampler, const char *function, void *object) {
    call(sampler, function, &(struct pm_object){sizeof(struct pm_object), .object = object});
}

static void allocate(struct pm_sampler *sampler, struct image *image, size_t size) {
    free(image->data);
    *image = (struct image){sampler->result ? NULL : calloc(size + 1, 1), size};
    if (!image->data && !sampler->result)
        sampler->result = error_from_code(sampler->error, -ENOMEM);
}

// Whatever has failed before.
static void release(struct pm_sampler *sampler, const char *function, void **object) {
    struct pm_sampler apart = {sampler->cupti, .error = &(struct error){""}};
    if (*object)
        call_on(&apart, function, *object);
    *object = NULL;
}

static void begin(struct pm_sampler *sampler, struct error *error) {
    sampler->result = 0;
    sampler->error = error;
}

static int finish(struct pm_sampler *sampler) {
    if (sampler->result)
        release(sampler, "cuptiPmSamplingDisable", &sampler->open);
    return sampler->result;
}

// CUPTI would load this at its first use. So a caller can set a handler at exit that runs before its
// destructors.
static void load_evaluator(void *cupti) {
    Dl_info found;
    char *path;
    if (dladdr(dlsym(cupti, "cuptiGetVersion"), &found) &&
        asprintf(&path, "%.*slibnvperf_host.so", (int)(basename(found.dli_fname) - found.dli_fname),
                 found.dli_fname) >= 0) {
        (void)dlopen(path, RTLD_NOW | RTLD_LOCAL);
        free(path);
    }
}

struct pm_sampler *pm_sampler_new(void *cupti) {
    load_evaluator(cupti);
    struct pm_sampler *sampler = calloc(1, sizeof *sampler);
    if (sampler)
        sampler->cupti = cupti;
    return sampler;
}

void pm_sampler_free(struct pm_sampler *sampler) {
    if (!sampler)
        return;
    release(sampler, "cuptiPmSamplingDisable", &sampler->open);
    release(sampler, "cuptiProfilerHostDeinitialize", &sampler->host);
    free(sampler->config.data);
    free(sampler->data.data);
    free(sampler);
}

static void prepare(struct pm_sampler *sampler, const char *chip) {
    release(sampler, "cuptiProfilerHostDeinitialize", &sampler->host);
    struct pm_availability availability = {sizeof availability, .device = sampler->device};
    call(sampler, "cuptiPmSamplingGetCounterAvailability", &availability);
    struct image available = {0};
    allocate(sampler, &available, availability.image_size);
    availability.image = available.data;
    call(sampler, "cuptiPmSamplingGetCounterAvailability", &availability);
    struct pm_host_initialize host = {sizeof host, .type = PM_PROFILER_TYPE, chip, available.data};
    call(sampler, "cuptiProfilerHostInitialize", &host);
    sampler->host = host.host;
    call(sampler, "cuptiProfilerHostConfigAddMetrics",
         &(struct pm_add_metrics){sizeof(struct pm_add_metrics), .host = host.host, names, COUNTERS});
    struct pm_config_size size = {sizeof size, .host = host.host};
    call(sampler, "cuptiProfilerHostGetConfigImageSize", &size);
    allocate(sampler, &sampler->config, size.image_size);
    call(sampler, "cuptiProfilerHostGetConfigImage",
         &(struct pm_config_image){sizeof(struct pm_config_image), .host = host.host, size.image_size,
                                   sampler->config.data});
    struct pm_passes passes = {sizeof passes, .image_size = size.image_size, sampler->config.data};
    call(sampler, "cuptiProfilerHostGetNumOfPasses", &passes);
    if (!sampler->result && passes.count != 1)
        sampler->result =
            error_set(sampler->error, -ENOTSUP, "a %s cannot sample these counters together", chip);
    free(available.data);
    sampler->chip = sampler->result ? NULL : chip;
}

int pm_sampler_open(struct pm_sampler *sampler, uint32_t device, struct error *error) {
    begin(sampler, error);
    release(sampler, "cuptiPmSamplingDisable", &sampler->open);
    sampler->device = device;
    call(sampler, "cuptiProfilerInitialize", &(struct pm_initialize){.size = sizeof(struct pm_initialize)});
    struct pm_chip_name chip = {sizeof chip, .device = device, ""};
    call(sampler, "cuptiDeviceGetChipName", &chip);
    if (!sampler->result && (!sampler->chip || strcmp(sampler->chip, chip.name) != 0))
        prepare(sampler, chip.name);
    struct pm_enable enable = {sizeof enable, .device = device};
    call(sampler, "cuptiPmSamplingEnable", &enable);
    sampler->open = enable.sampler;
    call(sampler, "cuptiPmSamplingSetConfig",
         &(struct pm_set_config){sizeof(struct pm_set_config), .sampler = sampler->open, sampler->config.size,
                                 sampler->config.data, HARDWARE_BUFFER_BYTES, PM_SAMPLE_NS,
                                 PM_TRIGGER_BY_TIME});
    struct pm_data_size size = {sizeof size, .sampler = sampler->open, names, COUNTERS, PM_MAX_SAMPLES};
    call(sampler, "cuptiPmSamplingGetCounterDataSize", &size);
    if (!sampler->data.data || sampler->data.size != size.image_size)
        allocate(sampler, &sampler->data, size.image_size);
    return finish(sampler);
}

int pm_sampler_start(struct pm_sampler *sampler, struct error *error) {
    begin(sampler, error);
    call(sampler, "cuptiPmSamplingCounterDataImageInitialize",
         &(struct pm_data_initialize){sizeof(struct pm_data_initialize), .sampler = sampler->open,
                                      sampler->data.size, sampler->data.data});
    call_on(sampler, "cuptiPmSamplingStart", sampler->open);
    return finish(sampler);
}

int pm_sampler_stop(struct pm_sampler *sampler, struct error *error) {
    begin(sampler, error);
    call_on(sampler, "cuptiPmSamplingStop", sampler->open);
    return finish(sampler);
}

static struct counter_sample evaluate(struct pm_sampler *sampler, size_t index) {
    struct image data = sampler->data;
    struct pm_sample_info info = {sizeof info, .sampler = sampler->open, data.data, data.size, index};
    call(sampler, "cuptiPmSamplingCounterDataGetSampleInfo", &info);
    double values[COUNTERS] = {0};
    call(sampler, "cuptiProfilerHostEvaluateToGpuValues",
         &(struct pm_evaluate){sizeof(struct pm_evaluate), .host = sampler->host, data.data, data.size, index,
                               names, COUNTERS, values});
    return (struct counter_sample){(int64_t)info.start_ns, (int64_t)info.end_ns,
                                   values[TENSOR_PERCENT] / 100 * (double)(info.end_ns - info.start_ns),
                                   values[DRAM_TRAFFIC]};
}

int pm_sampler_read(struct pm_sampler *sampler, struct counter_sample samples[PM_MAX_SAMPLES],
                    struct error *error) {
    begin(sampler, error);
    struct pm_decode decode = {PM_SIZE_UP_TO(struct pm_decode, has_overflowed), .sampler = sampler->open,
                               sampler->data.data, sampler->data.size};
    call(sampler, "cuptiPmSamplingDecodeData", &decode);
    // What a full image leaves in the hardware's buffer never comes.
    if (!sampler->result && (decode.has_overflowed || decode.stop_reason == PM_IMAGE_FULL))
        sampler->result = error_set(error, -EOVERFLOW, "a burst had more samples than there is room for");
    struct pm_data_info info = {sizeof info, .image = sampler->data.data, sampler->data.size};
    call(sampler, "cuptiPmSamplingGetCounterDataInfo", &info);
    int count = 0;
    // The first covers all the time before the start.
    for (size_t index = 1; index < info.completed && index < PM_MAX_SAMPLES && !sampler->result; index++)
        samples[count++] = evaluate(sampler, index);
    release(sampler, "cuptiPmSamplingDisable", &sampler->open);
    return sampler->result < 0 ? sampler->result : count;
}

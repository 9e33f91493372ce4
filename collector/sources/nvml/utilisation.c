#include "collector/sources/nvml/utilisation.h"

#include "collector/host/devices.h"
#include "collector/host/discovery/discovery.h"
#include "collector/sources/nvml/nvml.h"

#include <sys/param.h>

int nvml_busy_percent(void) {
    struct library driver;
    struct nvml nvml;
    if (discovery_open_driver(&driver, &(int){0}, &(struct error){""}) < 0 || devices_are_lost() ||
        !nvml_load(&nvml))
        return -1;
    devices_init(driver.handle);
    int most = -1;
    for (uint32_t device = 0; device < MAX_GPUS && devices_exists(device) && nvml_enter(); device++) {
        void *gpu = devices_has_context(device) ? nvml_find_gpu(&nvml, devices_names(device).uuid) : NULL;
        unsigned percents[2]; // of kernels, and of memory
        if (gpu && nvml.utilisation(gpu, percents) == NVML_OK)
            most = MAX(most, (int)MIN(percents[0], 100));
        nvml_leave();
    }
    nvml_unload(&nvml);
    return most;
}

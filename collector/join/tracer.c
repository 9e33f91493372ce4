#include "collector/join/tracer.h"

#include "collector/host/warn.h"
#include "collector/sources/nvml/poller.h"
#include "exporters/trace/writer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct tracer {
    const struct settings *settings;
    struct trace_writer *writer;
    struct poller *poller; // may be NULL
    bool saved, warned;
};

struct tracer *tracer_new(const struct settings *settings, const struct profile *profile, int64_t start_ns) {
    if (!settings->trace_limit)
        return NULL;
    char path[PATH_MAX + sizeof settings->process_id + 32];
    (void)snprintf(path, sizeof path, "%s/" PROFILE_PREFIX "%s" TRACE_SUFFIX, settings->folder,
                   settings->process_id);
    struct process process = {settings->process_id, settings->run, settings->host,
                              settings->command,    getpid(),      .start_ns = start_ns};
    struct trace_writer *writer = trace_writer_new(path, settings->trace_limit, profile, &process);
    struct tracer *tracer = writer ? malloc(sizeof *tracer) : NULL;
    if (tracer) {
        *tracer = (struct tracer){.settings = settings, .writer = writer};
        return tracer;
    }
    trace_writer_free(writer);
    warn_user("not tracing: out of memory");
    return NULL;
}

void tracer_free(struct tracer *tracer) {
    if (!tracer)
        return;
    tracer_stop_readings(tracer);
    if (!tracer->saved)
        trace_writer_remove(tracer->writer);
    trace_writer_free(tracer->writer);
    free(tracer);
}

void tracer_discover_gpus(struct tracer *tracer) {
    if (!tracer)
        return;
    struct device_names gpus[MAX_POLLED_GPUS];
    uint32_t count = 0;
    for (CUdevice device; count < MAX_POLLED_GPUS && cupti.device(&device, (int)count) == CUDA_SUCCESS;
         count++) {
        gpus[count] = cupti_api_device_names(count);
        trace_writer_add_gpu(tracer->writer, count, (struct gpu){gpus[count].uuid, gpus[count].name});
    }
    tracer->poller = count ? poller_start(gpus, count) : NULL;
}

void tracer_add_operation(struct tracer *tracer, struct time_span time, uint32_t stack, uint32_t labels,
                          const struct operation *operation) {
    if (!tracer)
        return;
    struct trace_site site = {stack,
                              labels,
                              .device = operation->device,
                              .stream = operation->stream,
                              .registers = operation->registers,
                              .shared_bytes = operation->shared_bytes,
                              .bytes = operation->bytes & INT64_MAX};
    memcpy(site.grid, operation->grid, sizeof site.grid);
    memcpy(site.block, operation->block, sizeof site.block);
    trace_writer_add_event(tracer->writer, time, operation->correlation_id, &site);
    if (tracer->poller)
        poller_note_use(tracer->poller, operation->device);
}

void tracer_add_event(struct tracer *tracer, struct time_span time, uint32_t stack, uint32_t labels,
                      const struct event *event) {
    if (tracer)
        trace_writer_add_event(tracer->writer, time, event->correlation_id,
                               &(struct trace_site){stack, labels, .thread = event->thread});
}

void tracer_take_readings(struct tracer *tracer) {
    for (struct trace_reading reading; tracer && tracer->poller && poller_take(tracer->poller, &reading);)
        trace_writer_add_reading(tracer->writer, &reading);
}

void tracer_stop_readings(struct tracer *tracer) {
    if (!tracer || !tracer->poller)
        return;
    poller_stop(tracer->poller);
    tracer_take_readings(tracer);
    poller_free(tracer->poller);
    tracer->poller = NULL;
}

void tracer_save(struct tracer *tracer, const struct profile *whole) {
    const struct process *process = tracer ? profile_find_process(whole, tracer->settings->process_id) : NULL;
    if (!process)
        return;
    tracer->saved = true;
    int64_t dropped = profile_dropped(whole) + profile_loss(whole, LOSS_EVENTS);
    struct error error;
    if (trace_writer_save(tracer->writer, process->end_ns, process->complete, dropped, &error) == 0 ||
        tracer->warned)
        return;
    tracer->warned = true;
    warn_user("the trace ends here: %s", error.text);
    tracer_stop_readings(tracer);
}

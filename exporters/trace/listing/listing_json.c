#include "exporters/trace/listing/listing.h"

#include "base/json/writer.h"
#include "stackmerge/view/view.h"

#include <errno.h>

enum { LISTING_VERSION = 1 };

static void write_source(struct json_writer *json, const struct trace *trace,
                         const struct trace_source *source) {
    const struct trace_state *state = &source->state;
    json_writer_open(json, NULL, '{');
    json_writer_string(json, "id", source->process.id);
    json_writer_string(json, "host", source->process.host);
    json_writer_int(json, "pid", source->process.pid);
    json_writer_string(json, "command", source->process.command);
    json_writer_bool(json, "complete", state->complete && !source->is_cut);
    json_writer_int(json, "dropped", state->dropped);
    json_writer_int(json, "left_out", state->left_out);
    if (state->left_out) {
        json_writer_int(json, "left_out_from_ns", state->first_left_out_ns - trace->span.start_ns);
        json_writer_int(json, "left_out_to_ns", state->last_left_out_ns - trace->span.start_ns);
    }
    json_writer_close(json, '}');
}

static void write_shape(struct json_writer *json, const char *key, const uint32_t shape[3]) {
    json_writer_open(json, key, '[');
    for (size_t i = 0; i < 3; i++)
        json_writer_int(json, NULL, shape[i]);
    json_writer_close(json, ']');
}

static void write_place(struct json_writer *json, const struct trace *trace, const struct view *view,
                        const struct trace_place *place) {
    const struct trace_site *site = &place->site;
    json_writer_string(json, "kind", frame_kind_names[place->kind]);
    json_writer_string(json, "name", view_bare_name(view, profile_stack(trace->profile, site->stack)->frame));
    uint32_t line = view_user_frame(view, site->stack);
    if (line != NO_ID)
        json_writer_string(json, "line", view_name(view, line));
    json_writer_int(json, "process", (int64_t)place->source);
    const char *thread_name = profile_label_value(trace->profile, site->labels, "thread");
    if (thread_name)
        json_writer_string(json, "thread_name", thread_name);
    if (frame_kind_is_operation(place->kind)) {
        json_writer_int(json, "device", site->device);
        json_writer_int(json, "stream", site->stream);
    }
    if (place->kind == FRAME_KERNEL) {
        write_shape(json, "grid", site->grid);
        write_shape(json, "block", site->block);
        json_writer_int(json, "registers", site->registers);
        json_writer_int(json, "shared_bytes", (int64_t)site->shared_bytes);
    }
    if (site->bytes)
        json_writer_int(json, "bytes", (int64_t)site->bytes);
}

static void write_event(struct json_writer *json, const struct trace *trace, const struct view *view,
                        size_t id) {
    const struct trace_event *event = &trace->events[id];
    json_writer_open(json, NULL, '{');
    json_writer_int(json, "id", (int64_t)id + 1);
    json_writer_int(json, "start_ns", event->start_ns - trace->span.start_ns);
    json_writer_int(json, "duration_ns", event->end_ns - event->start_ns);
    if (event->is_slow)
        json_writer_bool(json, "slow", true);
    if (event->launch != NO_ID)
        json_writer_int(json, "launch", (int64_t)event->launch + 1);
    if (trace_thread(trace, event))
        json_writer_int(json, "thread", trace_thread(trace, event));
    write_place(json, trace, view, trace_place(trace, event));
    json_writer_close(json, '}');
}

static void write_level(struct json_writer *json, const struct trace *trace,
                        const struct trace_level *level) {
    const struct trace_counter_info *info = &trace_counter_infos[level->reading.counter];
    json_writer_open(json, NULL, '{');
    json_writer_int(json, "time_ns", level->reading.time_ns - trace->span.start_ns);
    json_writer_int(json, "process", level->source);
    json_writer_int(json, "device", level->reading.device);
    json_writer_string(json, "name", info->name);
    json_writer_string(json, "unit", info->unit);
    json_writer_real(json, "value", (double)level->reading.value / info->per_unit);
    json_writer_close(json, '}');
}

int trace_write_json(FILE *out, const struct trace *trace) {
    struct view *view = view_new(trace->profile, VIEW_DEFAULT);
    if (!view)
        return -ENOMEM;
    struct json_writer json = {.out = out};
    json_writer_open(&json, NULL, '{');
    json_writer_string(&json, "format", "cuflame-events");
    json_writer_int(&json, "version", LISTING_VERSION);
    json_writer_int(&json, "origin_ns", trace->span.start_ns);
    json_writer_open(&json, "processes", '[');
    for (size_t id = 0; id < trace->source_count; id++)
        write_source(&json, trace, &trace->sources[id]);
    json_writer_close(&json, ']');
    json_writer_open(&json, "events", '[');
    for (size_t id = 0; id < trace->event_count && !ferror(out); id++)
        if (trace->events[id].is_chosen)
            write_event(&json, trace, view, id);
    json_writer_close(&json, ']');
    json_writer_open(&json, "readings", '[');
    for (size_t i = 0; i < trace->level_count && !ferror(out); i++)
        write_level(&json, trace, &trace->levels[i]);
    json_writer_close(&json, ']');
    json_writer_close(&json, '}');
    view_free(view);
    return json_writer_finish(&json);
}

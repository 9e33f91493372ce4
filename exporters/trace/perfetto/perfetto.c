#include "exporters/trace/perfetto/perfetto.h"

#include "exporters/run_folder/run_folder.h"
#include "exporters/trace/gaps.h"
#include "exporters/trace/perfetto/tracks.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct exporter {
    const struct trace *trace;
    struct view *view;
    struct packets packets;
    struct tracks tracks;
    struct message *details; // by place: the fields that its events share, once it has been met
    uint32_t *next_launched; // by event: a call's first operation, and an operation's next; 0 after the last
    struct message text;
    int64_t origin_ns;
};

static void annotate_stack(struct exporter *exporter, struct message *details, uint32_t stack) {
    const uint32_t *frames;
    size_t depth = view_stack(exporter->view, stack, &frames);
    exporter->text.size = 0;
    for (size_t i = 0; i < depth; i++) {
        const char *name = view_name(exporter->view, frames[i]);
        message_add_raw(&exporter->text, name, strlen(name));
        message_add_raw(&exporter->text, i + 1 < depth ? "\n" : "", 1);
    }
    details->failed = details->failed || exporter->text.failed;
    if (depth && !details->failed)
        packets_annotate_text(&exporter->packets, details, "stack", exporter->text.data);
}

// The tracks already say what cuflame's own labels do.
static void annotate_labels(struct exporter *exporter, struct message *details, uint32_t id) {
    struct label labels[MAX_LABELS];
    struct error key;
    for (size_t i = 0, count = profile_labels(exporter->trace->profile, id, labels); i < count; i++) {
        if (run_label_check_key(labels[i].key, &key) < 0)
            continue;
        error_set(&key, 0, "label %s", labels[i].key);
        packets_annotate_text(&exporter->packets, details, key.text, labels[i].value);
    }
}

static void describe(struct exporter *exporter, struct message *details, const struct trace_place *place) {
    struct packets *packets = &exporter->packets;
    const struct trace_site *site = &place->site;
    const char *name =
        view_bare_name(exporter->view, profile_stack(exporter->trace->profile, site->stack)->frame);
    message_add_int(details, EVENT_NAME, packets_intern(packets, INTERNED_NAME, name));
    message_add_int(details, EVENT_CATEGORY,
                    packets_intern(packets, INTERNED_CATEGORY, frame_kind_names[place->kind]));
    uint32_t line = view_user_frame(exporter->view, site->stack);
    if (line != NO_ID)
        packets_annotate_text(packets, details, "line", view_name(exporter->view, line));
    if (place->kind == FRAME_KERNEL) {
        packets_annotate_text(packets, details, "grid", text_of_shape(site->grid).text);
        packets_annotate_text(packets, details, "block", text_of_shape(site->block).text);
        packets_annotate_number(packets, details, "registers", site->registers);
        packets_annotate_number(packets, details, "shared_bytes", (int64_t)site->shared_bytes);
    }
    if (site->bytes)
        packets_annotate_number(packets, details, "bytes", (int64_t)site->bytes);
    annotate_labels(exporter, details, site->labels);
    annotate_stack(exporter, details, site->stack);
}

static bool has_arrow(const struct trace *trace, size_t id) {
    const struct trace_event *event = &trace->events[id];
    return event->is_chosen && event->launch != NO_ID && trace->events[event->launch].is_chosen;
}

// Each arrow has an id of its own, since Perfetto would chain a graph's operations one to the next. It passes
// over an end that comes before its beginning, so an operation that seems to precede its launch ends nothing.
static void add_arrows(struct exporter *exporter, uint32_t id, enum frame_kind kind) {
    struct message *event = &exporter->packets.event;
    if (has_arrow(exporter->trace, id))
        message_add_fixed(event, exporter->trace->events[id].launch < id ? EVENT_FLOW_END : EVENT_FLOW,
                          id + 1);
    for (uint32_t at = exporter->next_launched[id]; at && kind == FRAME_CALL;
         at = exporter->next_launched[at - 1])
        message_add_fixed(event, EVENT_FLOW, at);
}

// Perfetto sorts by time and otherwise keeps the order, so a slice's end can follow its beginning at once.
static void write_event(struct exporter *exporter, uint32_t id) {
    struct packets *packets = &exporter->packets;
    const struct trace_event *event = &exporter->trace->events[id];
    const struct trace_place *place = trace_place(exporter->trace, event);
    uint64_t track = tracks_of_event(&exporter->tracks, id);
    struct message *details = &exporter->details[event->place];
    if (!details->size)
        describe(exporter, details, place);
    packets->failed = packets->failed || details->failed;
    message_add_raw(&packets->event, details->data, details->size);
    if (place->site.bytes && frame_kind_is_operation(place->kind))
        packets_annotate_text(packets, &packets->event, "throughput",
                              text_of_rate((int64_t)place->site.bytes, event->end_ns - event->start_ns).text);
    add_arrows(exporter, id, place->kind);
    packets_write_event(packets, SLICE_BEGIN, track, event->start_ns - exporter->origin_ns);
    packets_write_event(packets, SLICE_END, track, event->end_ns - exporter->origin_ns);
}

static void write_level(struct exporter *exporter, const struct trace_level *level) {
    const struct trace_reading *reading = &level->reading;
    uint64_t track = reading->time_ns < exporter->origin_ns ? 0 : tracks_of_level(&exporter->tracks, level);
    if (!track)
        return;
    double value = (double)reading->value / trace_counter_infos[reading->counter].per_unit;
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    message_add_fixed(&exporter->packets.event, EVENT_COUNTER_VALUE, bits);
    packets_write_event(&exporter->packets, COUNTER, track, reading->time_ns - exporter->origin_ns);
}

// Each is moved to within `shown`, or it would stretch the view far beyond the events.
static void write_gaps(struct exporter *exporter, uint32_t source, struct time_span shown) {
    struct packets *packets = &exporter->packets;
    struct trace_gaps gaps = trace_gaps_of(exporter->trace, &exporter->trace->sources[source]);
    for (const struct trace_gap *gap = gaps.all; gap < gaps.all + gaps.count; gap++) {
        uint64_t track = tracks_of_gaps(&exporter->tracks, source);
        struct error sentence;
        error_set(&sentence, 0, "The trace %s", gap->text);
        message_add_int(&packets->event, EVENT_NAME, packets_intern(packets, INTERNED_NAME, sentence.text));
        int64_t time_ns = gap->time_ns < shown.end_ns ? gap->time_ns : shown.end_ns;
        time_ns = time_ns > shown.start_ns ? time_ns : shown.start_ns;
        packets_write_event(packets, INSTANT, track, time_ns - exporter->origin_ns);
    }
}

static void write_all(struct exporter *exporter) {
    const struct trace *trace = exporter->trace;
    for (uint32_t id = 0; id < trace->event_count; id++) {
        if (has_arrow(trace, id)) {
            exporter->next_launched[id] = exporter->next_launched[trace->events[id].launch];
            exporter->next_launched[trace->events[id].launch] = id + 1;
        }
    }
    struct time_span shown = {0};
    for (uint32_t id = 0; id < trace->event_count && !ferror(exporter->packets.out); id++) {
        const struct trace_event *event = &trace->events[id];
        if (!event->is_chosen)
            continue;
        write_event(exporter, id);
        shown.start_ns = shown.end_ns ? shown.start_ns : event->start_ns;
        shown.end_ns = event->end_ns > shown.end_ns ? event->end_ns : shown.end_ns;
    }
    for (size_t i = 0; i < trace->level_count; i++)
        write_level(exporter, &trace->levels[i]);
    for (uint32_t source = 0; source < trace->source_count; source++)
        write_gaps(exporter, source, shown.end_ns ? shown : trace->span);
}

int perfetto_write(FILE *out, const struct trace *trace, enum view_kind frames) {
    struct exporter exporter = {trace, view_new(trace->profile, frames),
                                .details = calloc((size_t)trace->places.count + 1, sizeof *exporter.details),
                                .next_launched = calloc(trace->event_count + 1, sizeof(uint32_t)),
                                .origin_ns = trace->span.start_ns};
    // Perfetto drops what has a negative time.
    if (trace->event_count && trace->events[0].start_ns < exporter.origin_ns)
        exporter.origin_ns = trace->events[0].start_ns;
    packets_init(&exporter.packets, out);
    bool ready = tracks_init(&exporter.tracks, trace, &exporter.packets) == 0 && exporter.view &&
                 exporter.details && exporter.next_launched;
    if (ready)
        write_all(&exporter);
    for (uint32_t id = 0; ready && id < trace->places.count; id++)
        free(exporter.details[id].data);
    free(exporter.details);
    free(exporter.next_launched);
    free(exporter.text.data);
    view_free(exporter.view);
    tracks_free(&exporter.tracks);
    return packets_finish(&exporter.packets) == 0 && ready ? 0 : -ENOMEM;
}

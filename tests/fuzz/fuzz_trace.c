// A trace file. Few changes get past its checksums, so an input that begins as no file does stands for the
// records in a sound one.
#include "exporters/trace/gaps.h"
#include "exporters/trace/listing/listing.h"
#include "exporters/trace/perfetto/perfetto.h"
#include "outputs.h"
#include "support.h"

#include <endian.h>

static struct bytes file_around(const uint8_t *records, size_t size) {
    struct bytes packed;
    REQUIRE(gzip_pack((const char *)records, size, &packed) == 0);
    struct bytes file = {.size = TRACE_HEADER_BYTES + TRACE_LENGTH_BYTES + packed.size};
    file.data = malloc(file.size);
    trace_header_encode(&(struct trace_state){.size = (int64_t)file.size, .left_out = (int64_t)size % 2},
                        file.data);
    memcpy(file.data + TRACE_HEADER_BYTES, &(uint32_t){htobe32((uint32_t)packed.size)}, TRACE_LENGTH_BYTES);
    memcpy(file.data + TRACE_HEADER_BYTES + TRACE_LENGTH_BYTES, packed.data, packed.size);
    free(packed.data);
    return file;
}

static void require_sound_events(const struct trace *trace) {
    for (const struct trace_event *event = trace->events; event != trace->events + trace->event_count;
         event++) {
        REQUIRE(event->start_ns >= (event > trace->events ? event[-1].start_ns : 0));
        REQUIRE(event->start_ns <= event->end_ns && event->end_ns <= LATEST_NS);
        REQUIRE(trace_place(trace, event)->source < trace->source_count);
        if (event->launch != NO_ID) {
            const struct trace_event *call = &trace->events[event->launch];
            REQUIRE(trace_place(trace, call)->kind == FRAME_CALL &&
                    call->correlation_id == event->correlation_id);
        }
    }
}

static void require_listings(const struct trace *trace, size_t choice) {
    struct memory_stream text;
    struct terminal terminal = {text_begin(&text), choice % 2 ? ENDLESS_WIDTH : 20 + choice % 100, false};
    trace_gaps_print(&terminal, trace);
    require_fit_for_terminal(text_finish(&text, trace_print(&terminal, trace)));
    require_json(text_finish(&text, trace_write_json(text_begin(&text), trace)));
    free(text_finish(&text, perfetto_write(text_begin(&text), trace, choice % VIEW_KINDS)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    bool is_file = gzip_is_packed((const char *)data, size) || (size && (char)*data == *TRACE_MAGIC);
    struct bytes made = is_file ? (struct bytes){0} : file_around(data, size);
    FILE *in = is_file ? fmemopen((void *)data, size, "r") : fmemopen(made.data, made.size, "r");
    struct trace *trace = trace_new();
    struct error error = {0};
    if (!is_refusal(trace_read(trace, in, &error), &error)) {
        REQUIRE(trace_finish(trace) == 0 && trace_mark_slowest(trace, size % 3) == 0);
        if (trace->event_count)
            require_sound_events(trace);
        require_listings(trace, size);
    }
    trace_free(trace);
    (void)fclose(in);
    free(made.data);
    return 0;
}

// From events to records. blocks.c gets those into the file.
#include "exporters/trace/writer.h"

#include "exporters/trace/blocks.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// With MAX_LABELS pairs of these, a record still fits a block.
enum { MAX_TEXT_BYTES = 64 << 10 };

struct trace_writer {
    const struct profile *profile;
    struct trace_blocks blocks;
    struct message record;
    // The profile's ids of those that the file has. A row's number is the id in the file.
    struct table frames, stacks, label_sets;
    int64_t last_ns;
    uint32_t last_correlation_id;
    uint32_t path[MAX_STACK_DEPTH];
};

static void put(struct trace_writer *writer, uint64_t number) {
    message_add_varint(&writer->record, number);
}

static void put_text(struct trace_writer *writer, const char *text) {
    message_add_raw(&writer->record, text, strnlen(text, MAX_TEXT_BYTES));
    put(writer, 0);
}

static int64_t within_time(int64_t time_ns) {
    return time_ns < 0 ? 0 : time_ns < LATEST_NS ? time_ns : LATEST_NS - 1;
}

static void put_time(struct trace_writer *writer, int64_t time_ns) {
    put(writer, zigzag(time_ns - writer->last_ns));
    writer->last_ns = time_ns;
}

// Ends the record that defines `id`, and returns its id in the file.
static uint32_t define(struct trace_writer *writer, enum trace_record kind, struct table *known,
                       uint32_t id) {
    uint32_t own = table_intern(known, &id);
    writer->record.failed = writer->record.failed || own == NO_ID;
    trace_blocks_add(&writer->blocks, kind, &writer->record);
    return own;
}

static uint32_t frame_in_file(struct trace_writer *writer, uint32_t id) {
    uint32_t own = table_find(&writer->frames, &id);
    if (own != NO_ID)
        return own;
    const struct frame *frame = profile_frame(writer->profile, id);
    put_text(writer, frame_kind_names[frame->kind]);
    put_text(writer, frame->name);
    put_text(writer, frame->file);
    put(writer, frame->line);
    if (frame->library)
        put_text(writer, frame->library);
    return define(writer, RECORD_FRAME, &writer->frames, id);
}

static uint32_t stack_in_file(struct trace_writer *writer, uint32_t id) {
    size_t depth = 0;
    uint32_t own;
    for (; (own = table_find(&writer->stacks, &id)) == NO_ID; id = profile_stack(writer->profile, id)->parent)
        writer->path[depth++] = id;
    while (depth) {
        id = writer->path[--depth];
        uint32_t frame = frame_in_file(writer, profile_stack(writer->profile, id)->frame);
        put(writer, own);
        put(writer, frame);
        own = define(writer, RECORD_STACK, &writer->stacks, id);
    }
    return own;
}

static uint32_t labels_in_file(struct trace_writer *writer, uint32_t id) {
    uint32_t own = table_find(&writer->label_sets, &id);
    if (own != NO_ID)
        return own;
    struct label labels[MAX_LABELS];
    size_t count = profile_labels(writer->profile, id, labels);
    put(writer, count);
    for (size_t i = 0; i < count; i++) {
        put_text(writer, labels[i].key);
        put_text(writer, labels[i].value);
    }
    return define(writer, RECORD_LABELS, &writer->label_sets, id);
}

struct trace_writer *trace_writer_new(const char *path, int64_t limit, const struct profile *profile,
                                      const struct process *process) {
    struct trace_writer *writer = calloc(1, sizeof *writer);
    if (!writer)
        return NULL;
    writer->profile = profile;
    table_init(&writer->frames, sizeof(uint32_t), sizeof(uint32_t), NO_ID);
    table_init(&writer->stacks, sizeof(uint32_t), sizeof(uint32_t), NO_ID);
    table_init(&writer->label_sets, sizeof(uint32_t), sizeof(uint32_t), NO_ID);
    if (trace_blocks_init(&writer->blocks, path, limit) < 0 ||
        table_intern(&writer->stacks, &(uint32_t){ROOT_STACK}) == NO_ID) {
        trace_writer_free(writer);
        return NULL;
    }
    put_text(writer, process->id);
    put_text(writer, process->run);
    put_text(writer, process->host);
    put_text(writer, process->command);
    put(writer, (uint64_t)process->pid);
    put_time(writer, within_time(process->start_ns));
    trace_blocks_add(&writer->blocks, RECORD_PROCESS, &writer->record);
    return writer;
}

void trace_writer_free(struct trace_writer *writer) {
    if (!writer)
        return;
    trace_blocks_free(&writer->blocks);
    free(writer->record.data);
    table_clear(&writer->frames);
    table_clear(&writer->stacks);
    table_clear(&writer->label_sets);
    free(writer);
}

void trace_writer_remove(struct trace_writer *writer) {
    if (writer->blocks.state.size)
        unlink(writer->blocks.path);
}

void trace_writer_add_gpu(struct trace_writer *writer, uint32_t device, struct gpu gpu) {
    put(writer, device);
    put_text(writer, gpu.uuid);
    put_text(writer, gpu.name);
    trace_blocks_add(&writer->blocks, RECORD_GPU, &writer->record);
}

static void put_event(struct trace_writer *writer, struct time_span time, uint32_t correlation_id,
                      const struct trace_site *site) {
    uint32_t stack = stack_in_file(writer, site->stack);
    uint32_t labels = labels_in_file(writer, site->labels == NO_ID ? NO_LABELS : site->labels);
    put_time(writer, time.start_ns);
    put(writer, (uint64_t)(time.end_ns - time.start_ns));
    put(writer, zigzag((int32_t)(correlation_id - writer->last_correlation_id)));
    writer->last_correlation_id = correlation_id;
    uint64_t numbers[] = {stack,          labels,         site->thread,    site->device,      site->stream,
                          site->bytes,    site->grid[0],  site->grid[1],   site->grid[2],     site->block[0],
                          site->block[1], site->block[2], site->registers, site->shared_bytes};
    size_t count = sizeof numbers / sizeof *numbers;
    while (count && !numbers[count - 1])
        count--;
    for (size_t i = 0; i < count; i++)
        put(writer, numbers[i]);
}

void trace_writer_add_event(struct trace_writer *writer, struct time_span time, uint32_t correlation_id,
                            const struct trace_site *site) {
    time.start_ns = within_time(time.start_ns);
    time.end_ns = time.end_ns < time.start_ns ? time.start_ns : within_time(time.end_ns);
    if (writer->blocks.state.stop == TRACE_GOING)
        put_event(writer, time, correlation_id, site);
    trace_blocks_add_event(&writer->blocks, &writer->record, time.end_ns);
}

void trace_writer_add_reading(struct trace_writer *writer, const struct trace_reading *reading) {
    put_time(writer, within_time(reading->time_ns));
    put(writer, reading->counter);
    put(writer, reading->device);
    put(writer, (uint64_t)reading->value);
    trace_blocks_add(&writer->blocks, RECORD_READING, &writer->record);
}

int trace_writer_save(struct trace_writer *writer, int64_t end_ns, bool complete, int64_t dropped,
                      struct error *error) {
    writer->blocks.state.end_ns = within_time(end_ns);
    writer->blocks.state.complete = complete;
    writer->blocks.state.dropped = dropped;
    return trace_blocks_save(&writer->blocks, error);
}

#include "exporters/profile_json/heartbeat_json.h"

#include "base/text.h"

#include <errno.h>
#include <sys/param.h>

// A stack is its frames, outermost first. Each is [kind, name, file, line], and perhaps a library.
static void write_stack(struct json_writer *json, const struct profile *stacks, uint32_t stack) {
    json_writer_open(json, "stack", '[');
    const struct frame *frames[MAX_HEARTBEAT_DEPTH];
    for (size_t i = 0, count = heartbeat_frames(stacks, stack, frames); i < count; i++) {
        const struct frame *frame = frames[i];
        json_writer_open(json, NULL, '[');
        json_writer_string(json, NULL, frame_kind_names[frame->kind]);
        json_writer_string(json, NULL, frame->name);
        json_writer_string(json, NULL, frame->file);
        json_writer_int(json, NULL, frame->line);
        if (frame->library)
            json_writer_string(json, NULL, frame->library);
        json_writer_close(json, ']');
    }
    json_writer_close(json, ']');
}

static void write_threads(struct json_writer *json, const struct heartbeat *heartbeat) {
    json_writer_open(json, "threads", '[');
    for (size_t i = 0; i < heartbeat->thread_count; i++) {
        const struct heartbeat_thread *thread = &heartbeat->threads[i];
        json_writer_open(json, NULL, '{');
        json_writer_string(json, "name", thread->name);
        json_writer_int(json, "id", thread->id);
        json_writer_int(json, "call_ns", thread->call_ns);
        json_writer_bool(json, "is_main", thread->is_main);
        json_writer_bool(json, "calls_cuda", thread->calls_cuda);
        json_writer_bool(json, "is_of_last_call", thread->is_of_last_call);
        write_stack(json, heartbeat->stacks, thread->stack);
        json_writer_close(json, '}');
    }
    json_writer_close(json, ']');
}

void heartbeat_json_write(struct json_writer *json, const struct process *process, int64_t base_ns) {
    const struct heartbeat *heartbeat = process->heartbeat;
    if (!heartbeat)
        return;
    json_writer_open(json, "heartbeat", '{');
    json_writer_int(json, "time_ns", process->heartbeat_ns - base_ns);
    json_writer_string(json, "mode", heartbeat_mode_names[heartbeat->mode]);
    json_writer_int(json, "period_ns", heartbeat->period_ns);
    json_writer_int(json, "quiet_ns", heartbeat->quiet_ns);
    json_writer_int(json, "step_ns", heartbeat->step_ns);
    json_writer_int(json, "usual_pause_ns", heartbeat->usual_pause_ns);
    json_writer_int(json, "busy_percent", heartbeat->busy_percent);
    json_writer_bool(json, "is_busy_of_gpu", heartbeat->is_busy_of_gpu);
    json_writer_int(json, "used_bytes", heartbeat->used_bytes);
    json_writer_open(json, "labels", '{');
    struct label labels[MAX_LABELS];
    for (size_t i = 0, count = profile_labels(heartbeat->stacks, heartbeat->labels, labels); i < count; i++)
        json_writer_string(json, labels[i].key, labels[i].value);
    json_writer_close(json, '}');
    write_threads(json, heartbeat);
    json_writer_open(json, "launches", '[');
    for (size_t i = 0; i < heartbeat->launch_count; i++) {
        json_writer_open(json, NULL, '{');
        json_writer_int(json, "age_ns", heartbeat->launches[i].age_ns);
        json_writer_int(json, "queued", heartbeat->launches[i].queued);
        json_writer_bool(json, "follows_steps", heartbeat->launches[i].follows_steps);
        json_writer_string(json, "gpu", heartbeat->launches[i].gpu);
        write_stack(json, heartbeat->stacks, heartbeat->launches[i].stack);
        json_writer_close(json, '}');
    }
    json_writer_close(json, ']');
    json_writer_close(json, '}');
}

static const struct json_value *list(struct json_fields *fields, const struct json_value *object,
                                     const char *key) {
    return json_fields_column(fields, object, "heartbeat", key, JSON_ANY_LENGTH).array;
}

// Ten of them can be added.
static int64_t duration(struct json_fields *fields, const struct json_value *object, const char *key) {
    return json_fields_int(fields, object, key, 0, LATEST_NS / 16);
}

static bool flag(const struct json_value *object, const char *key) {
    return json_tree_is(json_tree_member(object, key), IS_TRUE);
}

static uint32_t read_stack(struct json_fields *fields, struct profile *stacks,
                           const struct json_value *object) {
    const struct json_value *frames = list(fields, object, "stack");
    uint32_t stack = ROOT_STACK;
    for (size_t i = 0; i < json_tree_length(frames) && fields->result == 0; i++) {
        struct json_column parts = {json_tree_item(frames, i), "heartbeat", "stack[]"};
        const char *kind = json_tree_string(json_tree_item(parts.array, 0));
        struct frame frame = {json_tree_string(json_tree_item(parts.array, 1)),
                              json_tree_string(json_tree_item(parts.array, 2)),
                              (uint32_t)json_fields_int_at(fields, parts, 3, 0, UINT32_MAX),
                              frame_kind_of(kind ? kind : ""),
                              json_tree_string(json_tree_item(parts.array, 4))};
        bool is_frame = kind && frame.name && frame.file && i < MAX_HEARTBEAT_DEPTH;
        stack = is_frame ? profile_push_frame(stacks, stack, frame) : NO_ID;
        if (stack == NO_ID)
            json_fields_fail(fields, "a heartbeat's stack is not a list of at most %d frames",
                             MAX_HEARTBEAT_DEPTH);
    }
    return stack;
}

static void read_labels(struct json_fields *fields, struct heartbeat *heartbeat,
                        const struct json_value *object) {
    struct label labels[MAX_LABELS];
    size_t count = 0;
    for (; count < MAX_LABELS && json_tree_key(object, count); count++) {
        const char *key = json_tree_key(object, count);
        labels[count] = (struct label){key, json_fields_string(fields, object, key)};
    }
    heartbeat->labels = profile_intern_labels(heartbeat->stacks, labels, count);
    if (heartbeat->labels == NO_ID && fields->result == 0)
        fields->result = error_from_code(fields->error, -ENOMEM);
}

static void read_threads(struct json_fields *fields, struct heartbeat *heartbeat,
                         const struct json_value *threads) {
    heartbeat->thread_count = MIN(json_tree_length(threads), MAX_HEARTBEAT_THREADS);
    for (size_t i = 0; i < heartbeat->thread_count; i++) {
        const struct json_value *object = json_tree_item(threads, i);
        struct heartbeat_thread *thread = &heartbeat->threads[i];
        TEXT_APPEND(thread->name, "%s", json_fields_string(fields, object, "name"));
        thread->id = json_fields_int(fields, object, "id", 0, UINT32_MAX);
        thread->stack = read_stack(fields, heartbeat->stacks, object);
        thread->call_ns = duration(fields, object, "call_ns");
        thread->is_main = flag(object, "is_main");
        thread->calls_cuda = flag(object, "calls_cuda");
        thread->is_of_last_call = flag(object, "is_of_last_call");
    }
}

static void read_launches(struct json_fields *fields, struct heartbeat *heartbeat,
                          const struct json_value *launches) {
    heartbeat->launch_count = MIN(json_tree_length(launches), MAX_HEARTBEAT_LAUNCHES);
    for (size_t i = 0; i < heartbeat->launch_count; i++) {
        const struct json_value *object = json_tree_item(launches, i);
        struct heartbeat_launch *launch = &heartbeat->launches[i];
        *launch = (struct heartbeat_launch){
            read_stack(fields, heartbeat->stacks, object), duration(fields, object, "age_ns"),
            json_fields_int(fields, object, "queued", 0, INT64_MAX), flag(object, "follows_steps"), ""};
        const char *gpu = json_tree_string(json_tree_member(object, "gpu"));
        TEXT_APPEND(launch->gpu, "%s", gpu ? gpu : "");
        if (fields->result == 0 &&
            !frame_kind_is_operation(profile_leaf(heartbeat->stacks, launch->stack)->kind))
            json_fields_fail(fields, "a heartbeat's launch does not end in a kernel, a copy or a memset");
    }
}

void heartbeat_json_read(struct json_fields *fields, const struct json_value *object, int64_t base_ns,
                         struct process *process) {
    object = json_tree_member(object, "heartbeat");
    if (!object || fields->result < 0)
        return;
    struct heartbeat *heartbeat = process->heartbeat = heartbeat_new();
    if (!heartbeat) {
        fields->result = error_from_code(fields->error, -ENOMEM);
        return;
    }
    process->heartbeat_ns =
        base_ns + json_fields_int(fields, object, "time_ns", -base_ns, LATEST_NS - base_ns);
    const char *name = json_fields_string(fields, object, "mode");
    for (enum heartbeat_mode mode = 0; mode < HEARTBEAT_MODES; mode++)
        heartbeat->mode = strcmp(name, heartbeat_mode_names[mode]) == 0 ? mode : heartbeat->mode;
    heartbeat->period_ns = duration(fields, object, "period_ns");
    heartbeat->quiet_ns = duration(fields, object, "quiet_ns");
    heartbeat->step_ns = duration(fields, object, "step_ns");
    heartbeat->usual_pause_ns = duration(fields, object, "usual_pause_ns");
    heartbeat->busy_percent = json_fields_int(fields, object, "busy_percent", 0, 100);
    heartbeat->is_busy_of_gpu = flag(object, "is_busy_of_gpu");
    heartbeat->used_bytes = json_fields_int(fields, object, "used_bytes", 0, INT64_MAX);
    read_labels(fields, heartbeat, json_tree_member(object, "labels"));
    read_threads(fields, heartbeat, list(fields, object, "threads"));
    read_launches(fields, heartbeat, list(fields, object, "launches"));
}

// A profile's label sets, and the processes and GPUs that labels refer to.
#include "stackmerge/model/heartbeat.h"
#include "stackmerge/model/profile_internal.h"

#include <errno.h>
#include <string.h>

// Returns the new count, which is past MAX_LABELS if the label found no room.
static size_t insert_sorted(struct label *sorted, size_t count, struct label label) {
    size_t at = 0;
    while (at < count && strcmp(sorted[at].key, label.key) < 0)
        at++;
    if (at == count || sorted[at].key != label.key) {
        if (count++ == MAX_LABELS)
            return count;
        memmove(&sorted[at + 1], &sorted[at], (count - 1 - at) * sizeof *sorted);
    }
    sorted[at] = label;
    return count;
}

static const char *own_text(struct profile *profile, const char *text, bool add) {
    return add ? profile_intern_text(profile, text)
               : string_table_text(&profile->strings, string_table_find(&profile->strings, text));
}

static uint32_t look_up(struct profile *profile, const struct label *labels, size_t count, bool add) {
    struct label sorted[MAX_LABELS];
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++) {
        struct label own = {own_text(profile, labels[i].key, add), own_text(profile, labels[i].value, add)};
        if (!own.key || !own.value)
            return NO_ID;
        distinct = insert_sorted(sorted, distinct, own);
        if (distinct > MAX_LABELS)
            return NO_ID;
    }
    uint32_t set = NO_LABELS;
    for (size_t i = 0; i < distinct && set != NO_ID; i++) {
        struct label_link link = {sorted[i], set};
        set = add ? table_intern(&profile->label_sets, &link) : table_find(&profile->label_sets, &link);
    }
    return set;
}

uint32_t profile_intern_labels(struct profile *profile, const struct label *labels, size_t count) {
    return look_up(profile, labels, count, true);
}

uint32_t profile_find_labels(struct profile *profile, const struct label *labels, size_t count) {
    return look_up(profile, labels, count, false);
}

static const struct label_link *link_of(const struct profile *profile, uint64_t id) {
    return id == NO_LABELS ? NULL : table_row(&profile->label_sets, (uint32_t)id);
}

size_t profile_labels(const struct profile *profile, uint32_t id, struct label labels[MAX_LABELS]) {
    size_t at = MAX_LABELS;
    for (const struct label_link *link = link_of(profile, id); link; link = link_of(profile, link->rest))
        labels[--at] = link->label;
    memmove(labels, labels + at, (MAX_LABELS - at) * sizeof *labels);
    return MAX_LABELS - at;
}

const char *profile_label_value(const struct profile *profile, uint32_t id, const char *key) {
    for (const struct label_link *link = link_of(profile, id); link; link = link_of(profile, link->rest))
        if (strcmp(link->label.key, key) == 0)
            return link->label.value;
    return NULL;
}

const char *const ending_names[ENDINGS] = {"", "cancelled", "done", "failed", "detached"};

int profile_add_process(struct profile *profile, struct process process) {
    process.hooks = process.hooks ? process.hooks : "";
    process.sources = process.sources ? process.sources : "";
    const char **texts[] = {&process.id,      &process.run,   &process.host,
                            &process.command, &process.hooks, &process.sources};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        *texts[i] = profile_intern_text(profile, *texts[i]);
        if (!*texts[i])
            return -ENOMEM;
    }
    uint32_t id = table_intern(&profile->processes, (const void *)&process.id);
    if (id == NO_ID)
        return -ENOMEM;
    struct process *row = table_row(&profile->processes, id);
    if (row->run) {
        if (__builtin_add_overflow(process.recorded_ns, row->recorded_ns, &process.recorded_ns))
            return -EOVERFLOW;
        process.start_ns = row->start_ns < process.start_ns ? row->start_ns : process.start_ns;
        if (process_last_heard_ns(row) > process_last_heard_ns(&process)) {
            process.heartbeat = row->heartbeat;
            process.heartbeat_ns = row->heartbeat_ns;
        }
        process.ending = row->ending > process.ending ? row->ending : process.ending;
        process.end_ns = row->end_ns > process.end_ns ? row->end_ns : process.end_ns;
        process.complete = process.complete || row->complete;
        process.hooks =
            strlen(row->hooks) > strlen(process.hooks) ? row->hooks : process.hooks; // none goes off again
        process.sources = strlen(row->sources) > strlen(process.sources) ? row->sources : process.sources;
    }
    heartbeat_hold(process.heartbeat);
    heartbeat_release(row->heartbeat);
    *row = process;
    return 0;
}

void profile_reopen_process(struct profile *profile, const char *id) {
    for (uint32_t row = 0; row < profile->processes.count; row++) {
        struct process *process = table_row(&profile->processes, row);
        process->complete = process->complete && strcmp(process->id, id) != 0;
        process->ending = process->complete ? process->ending : ENDING_NONE;
    }
}

int profile_add_gpu(struct profile *profile, struct gpu gpu) {
    gpu = (struct gpu){profile_intern_text(profile, gpu.uuid), profile_intern_text(profile, gpu.name),
                       gpu.specs};
    uint32_t id = gpu.uuid && gpu.name ? table_intern(&profile->gpus, (const void *)&gpu.uuid) : NO_ID;
    if (id == NO_ID)
        return -ENOMEM;
    struct gpu *row = table_row(&profile->gpus, id);
    gpu.specs = gpu.specs.capability ? gpu.specs : row->specs;
    *row = gpu;
    return 0;
}

const struct process *profile_process(const struct profile *profile, uint32_t id) {
    return table_row(&profile->processes, id);
}

const struct gpu *profile_gpu(const struct profile *profile, uint32_t id) {
    return table_row(&profile->gpus, id);
}

// The table's key is an interned string.
static void *find_by_text(const struct profile *profile, const struct table *table, const char *text) {
    const char *own =
        text ? string_table_text(&profile->strings, string_table_find(&profile->strings, text)) : NULL;
    uint32_t id = table_find(table, (const void *)&own);
    return id == NO_ID ? NULL : table_row(table, id);
}

const struct process *profile_find_process(const struct profile *profile, const char *id) {
    return find_by_text(profile, &profile->processes, id);
}

const struct gpu *profile_find_gpu(const struct profile *profile, const char *uuid) {
    return find_by_text(profile, &profile->gpus, uuid);
}

void profile_mark_complete(struct profile *profile, const char *id) {
    struct process *process = find_by_text(profile, &profile->processes, id);
    if (process)
        process->complete = true;
}

void profile_set_heartbeat(struct profile *profile, const char *id, struct heartbeat *heartbeat,
                           int64_t time_ns) {
    struct process *process = find_by_text(profile, &profile->processes, id);
    if (!process)
        return;
    heartbeat_hold(heartbeat);
    heartbeat_release(process->heartbeat);
    process->heartbeat = heartbeat;
    process->heartbeat_ns = time_ns;
}

#include "exporters/trace/perfetto/tracks.h"

// Linux gives out no pid or tid from here on.
enum { FIRST_SPARE_NUMBER = 1 << 22, NAME_SIZE = 512 };

enum track_kind { TRACK_OF_PROCESS, TRACK_OF_LANE, TRACK_OF_GPU, TRACK_OF_COUNTER, TRACK_OF_GAPS };

struct track_key {
    uint32_t kind, source, first, second;
};

struct number {
    uint32_t source, real; // the key
    uint32_t shown;
};

int tracks_init(struct tracks *tracks, const struct trace *trace, struct packets *packets) {
    *tracks = (struct tracks){.trace = trace, .packets = packets};
    table_init(&tracks->known, sizeof(struct track_key), sizeof(struct track_key), NO_ID);
    table_init(&tracks->numbers, offsetof(struct number, shown), sizeof(struct number), NO_ID);
    table_init(&tracks->owners, sizeof(uint32_t), sizeof(uint32_t), NO_ID);
    return lanes_init(&tracks->lanes, trace);
}

void tracks_free(struct tracks *tracks) {
    lanes_free(&tracks->lanes);
    table_clear(&tracks->known);
    table_clear(&tracks->numbers);
    table_clear(&tracks->owners);
}

// Returns whether the key is new.
static bool meet(struct tracks *tracks, struct table *table, const void *key, uint32_t *row) {
    uint32_t known = table->count;
    *row = table_intern(table, key);
    tracks->packets->failed = tracks->packets->failed || *row == NO_ID;
    return *row == known;
}

static bool meet_track(struct tracks *tracks, struct track_key key, struct track *track) {
    uint32_t row;
    bool is_new = meet(tracks, &tracks->known, &key, &row);
    track->uuid = (uint64_t)row + 1;
    return is_new;
}

// Perfetto takes equal pids for one process, but hosts and containers repeat them. A repeat gets a spare one.
static uint32_t number_of(struct tracks *tracks, uint32_t source, uint32_t real) {
    uint32_t row;
    uint32_t owner;
    bool is_new = meet(tracks, &tracks->numbers, &(struct number){source, real, 0}, &row);
    if (row == NO_ID)
        return real;
    struct number *number = table_row(&tracks->numbers, row);
    if (is_new)
        number->shown = real && real < FIRST_SPARE_NUMBER && meet(tracks, &tracks->owners, &real, &owner)
                            ? real
                            : FIRST_SPARE_NUMBER + row;
    return number->shown;
}

static uint32_t pid_of(struct tracks *tracks, uint32_t source) {
    return number_of(tracks, source, (uint32_t)tracks->trace->sources[source].process.pid);
}

static uint64_t process_track(struct tracks *tracks, uint32_t source) {
    char name[NAME_SIZE];
    struct track track = {.name = name};
    if (meet_track(tracks, (struct track_key){TRACK_OF_PROCESS, source, 0, 0}, &track)) {
        const struct process *process = &tracks->trace->sources[source].process;
        track.pid = pid_of(tracks, source);
        if (track.pid == process->pid)
            (void)snprintf(name, sizeof name, "%.256s on %.128s", process->command, process->host);
        else
            (void)snprintf(name, sizeof name, "%.256s (pid %u) on %.128s", process->command,
                           (uint32_t)process->pid, process->host);
        packets_write_track(tracks->packets, &track);
    }
    return track.uuid;
}

static void write_gpu_track(struct tracks *tracks, struct track track, uint32_t source, uint32_t device,
                            const char *what) {
    char name[NAME_SIZE];
    (void)snprintf(name, sizeof name, "GPU %u%s", device, what);
    const struct gpu *gpu = trace_gpu(tracks->trace, source, device);
    track.name = name;
    track.description = gpu ? gpu->name : NULL;
    track.parent = process_track(tracks, source);
    packets_write_track(tracks->packets, &track);
}

// Perfetto draws tracks that have one parent and one name as one, so a stream's lanes stay together.
static void write_stream_track(struct tracks *tracks, struct track track, const struct lane *lane) {
    char what[32];
    (void)snprintf(what, sizeof what, " stream %u", lane->stream);
    write_gpu_track(tracks, track, lane->source, lane->device, what);
    meet_track(tracks, (struct track_key){TRACK_OF_GPU, lane->source, lane->device, 0}, &track);
}

static void write_thread_track(struct tracks *tracks, struct track track, struct lane lane, uint32_t labels) {
    const char *label = profile_label_value(tracks->trace->profile, labels, "thread");
    char name[NAME_SIZE];
    (void)snprintf(name, sizeof name, "%.256s %u, overlapping", label ? label : "thread", lane.thread);
    uint64_t process = process_track(tracks, lane.source);
    if (lane.number) {
        track.name = name;
        track.parent = process;
    } else {
        track.name = label ? label : "thread";
        track.pid = pid_of(tracks, lane.source);
        track.tid = number_of(tracks, lane.source, lane.thread);
    }
    packets_write_track(tracks->packets, &track);
}

uint64_t tracks_of_event(struct tracks *tracks, uint32_t event) {
    uint32_t row = lanes_place(&tracks->lanes, event);
    tracks->packets->failed = tracks->packets->failed || row == NO_ID;
    struct track track = {0};
    if (row == NO_ID || !meet_track(tracks, (struct track_key){TRACK_OF_LANE, 0, row, 0}, &track))
        return track.uuid;
    const struct lane *lane = table_row(&tracks->lanes.table, row);
    const struct trace_place *place = trace_place(tracks->trace, &tracks->trace->events[event]);
    if (frame_kind_is_operation(place->kind))
        write_stream_track(tracks, track, lane);
    else
        write_thread_track(tracks, track, *lane, place->site.labels);
    return track.uuid;
}

uint64_t tracks_of_level(struct tracks *tracks, const struct trace_level *level) {
    uint32_t device = level->reading.device;
    enum trace_counter counter = level->reading.counter;
    if (table_find(&tracks->known, &(struct track_key){TRACK_OF_GPU, level->source, device, 0}) == NO_ID)
        return 0;
    struct track track = {.unit = trace_counter_infos[counter].unit};
    if (meet_track(tracks, (struct track_key){TRACK_OF_COUNTER, level->source, device, counter}, &track)) {
        // Perfetto orders a process's tracks by name. The colon puts these below the streams.
        char what[32];
        (void)snprintf(what, sizeof what, ": %s", trace_counter_infos[counter].name);
        write_gpu_track(tracks, track, level->source, device, what);
    }
    return track.uuid;
}

uint64_t tracks_of_gaps(struct tracks *tracks, uint32_t source) {
    struct track track = {.parent = process_track(tracks, source), .name = "Missing events"};
    if (meet_track(tracks, (struct track_key){TRACK_OF_GAPS, source, 0, 0}, &track))
        packets_write_track(tracks->packets, &track);
    return track.uuid;
}

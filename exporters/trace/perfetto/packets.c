#include "exporters/trace/perfetto/packets.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { TRACE_PACKET = 1 };
enum {
    PACKET_TIME = 8,
    PACKET_SEQUENCE = 10,
    PACKET_EVENT = 11,
    PACKET_INTERNED = 12,
    PACKET_FLAGS = 13,
    PACKET_TRACK = 60,
};
enum { STATE_CLEARED = 1, NEEDS_STATE = 2, SEQUENCE = 1 };
enum { EVENT_ANNOTATION = 4, EVENT_TYPE = 9, EVENT_TRACK = 11 };
enum { ANNOTATION_KEY = 1, ANNOTATION_NUMBER = 4, ANNOTATION_TEXT = 17 };
enum { ENTRY_ID = 1, ENTRY_TEXT = 2 };
enum {
    TRACK_UUID = 1,
    TRACK_NAME = 2,
    TRACK_PROCESS = 3,
    TRACK_THREAD = 4,
    TRACK_PARENT = 5,
    TRACK_COUNTER = 8,
    TRACK_DESCRIPTION = 14,
};
enum { OWNER_PID = 1, THREAD_TID = 2, THREAD_NAME = 5, PROCESS_NAME = 6, COUNTER_UNIT = 6 };

static void add_text(struct message *message, unsigned field, const char *text) {
    if (text)
        message_add_bytes(message, field, text, strlen(text));
}

static void write_packet(struct packets *packets) {
    message_add_int(&packets->packet, PACKET_SEQUENCE, SEQUENCE);
    message_add_part(&packets->outer, TRACE_PACKET, &packets->packet);
    if (!packets->outer.failed)
        (void)fwrite_unlocked(packets->outer.data, 1, packets->outer.size, packets->out);
    packets->outer.size = 0;
}

void packets_init(struct packets *packets, FILE *out) {
    *packets = (struct packets){.out = out};
    string_table_init(&packets->texts, SIZE_MAX);
    table_init(&packets->sent, 2 * sizeof(uint32_t), 2 * sizeof(uint32_t), NO_ID);
    message_add_int(&packets->packet, PACKET_FLAGS, STATE_CLEARED);
    write_packet(packets);
}

int packets_finish(struct packets *packets) {
    struct message *all[] = {&packets->event, &packets->packet, &packets->interned, &packets->outer,
                             &packets->inner};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++) {
        packets->failed = packets->failed || all[i]->failed;
        free(all[i]->data);
    }
    string_table_clear(&packets->texts);
    table_clear(&packets->sent);
    return packets->failed ? -ENOMEM : 0;
}

void packets_write_track(struct packets *packets, const struct track *track) {
    struct message *descriptor = &packets->outer;
    struct message *inner = &packets->inner;
    // A name that was cut to fit may end within a character, and a reader may insist on UTF-8.
    const char *name = string_table_text(&packets->texts, string_table_intern(&packets->texts, track->name));
    packets->failed = packets->failed || !name;
    message_add_int(descriptor, TRACK_UUID, (int64_t)track->uuid);
    if (track->parent)
        message_add_int(descriptor, TRACK_PARENT, (int64_t)track->parent);
    add_text(descriptor, TRACK_DESCRIPTION, track->description);
    if (track->pid) {
        message_add_int(inner, OWNER_PID, track->pid);
        if (track->tid)
            message_add_int(inner, THREAD_TID, track->tid);
        add_text(inner, track->tid ? THREAD_NAME : PROCESS_NAME, name);
        message_add_part(descriptor, track->tid ? TRACK_THREAD : TRACK_PROCESS, inner);
    } else {
        add_text(descriptor, TRACK_NAME, name);
    }
    if (track->unit) {
        add_text(inner, COUNTER_UNIT, track->unit);
        message_add_part(descriptor, TRACK_COUNTER, inner);
    }
    message_add_part(&packets->packet, PACKET_TRACK, descriptor);
    write_packet(packets);
}

void packets_write_event(struct packets *packets, enum event_type type, uint64_t track, int64_t time_ns) {
    message_add_int(&packets->event, EVENT_TYPE, type);
    message_add_int(&packets->event, EVENT_TRACK, (int64_t)track);
    message_add_int(&packets->packet, PACKET_TIME, time_ns);
    message_add_int(&packets->packet, PACKET_FLAGS, NEEDS_STATE);
    if (packets->interned.size)
        message_add_part(&packets->packet, PACKET_INTERNED, &packets->interned);
    message_add_part(&packets->packet, PACKET_EVENT, &packets->event);
    write_packet(packets);
}

int64_t packets_intern(struct packets *packets, enum interned kind, const char *text) {
    uint32_t key[] = {kind, string_table_intern(&packets->texts, text)};
    uint32_t known = packets->sent.count;
    uint32_t row = key[1] == NO_ID ? NO_ID : table_intern(&packets->sent, key);
    packets->failed = packets->failed || row == NO_ID;
    if (row == known) {
        message_add_int(&packets->inner, ENTRY_ID, (int64_t)row + 1);
        add_text(&packets->inner, ENTRY_TEXT, string_table_text(&packets->texts, key[1]));
        message_add_part(&packets->interned, kind, &packets->inner);
    }
    return (int64_t)row + 1;
}

static void annotate(struct packets *packets, struct message *event, const char *key, unsigned field,
                     int64_t value) {
    int64_t key_id = packets_intern(packets, INTERNED_KEY, key);
    message_add_int(&packets->inner, ANNOTATION_KEY, key_id);
    message_add_int(&packets->inner, field, value);
    message_add_part(event, EVENT_ANNOTATION, &packets->inner);
}

void packets_annotate_text(struct packets *packets, struct message *event, const char *key,
                           const char *value) {
    annotate(packets, event, key, ANNOTATION_TEXT, packets_intern(packets, INTERNED_VALUE, value));
}

void packets_annotate_number(struct packets *packets, struct message *event, const char *key, int64_t value) {
    annotate(packets, event, key, ANNOTATION_NUMBER, value);
}

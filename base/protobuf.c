#include "base/protobuf.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

enum { WIRE_VARINT = 0, WIRE_FIXED = 1, WIRE_BYTES = 2, MAX_VARINT_BYTES = 10 };

void message_add_raw(struct message *message, const void *data, size_t size) {
    if (message->size + size > message->capacity) {
        size_t capacity = 2 * (message->size + size);
        char *grown = realloc(message->data, capacity);
        message->failed = message->failed || !grown;
        if (!grown)
            return;
        message->data = grown;
        message->capacity = capacity;
    }
    if (size)
        memcpy(message->data + message->size, data, size);
    message->size += size;
}

void message_add_varint(struct message *message, uint64_t value) {
    char bytes[MAX_VARINT_BYTES];
    size_t count = 0;
    for (; value >= 0x80; value >>= 7)
        bytes[count++] = (char)(value | 0x80);
    bytes[count++] = (char)value;
    message_add_raw(message, bytes, count);
}

void message_add_int(struct message *message, unsigned field, int64_t value) {
    message_add_varint(message, field << 3 | WIRE_VARINT);
    message_add_varint(message, (uint64_t)value);
}

void message_add_fixed(struct message *message, unsigned field, uint64_t value) {
    message_add_varint(message, field << 3 | WIRE_FIXED);
    message_add_raw(message, &(uint64_t){htole64(value)}, sizeof value);
}

void message_add_bytes(struct message *message, unsigned field, const char *data, size_t size) {
    message_add_varint(message, field << 3 | WIRE_BYTES);
    message_add_varint(message, size);
    message_add_raw(message, data, size);
}

void message_add_part(struct message *message, unsigned field, struct message *part) {
    message_add_bytes(message, field, part->data, part->size);
    message->failed = message->failed || part->failed;
    part->size = 0;
}

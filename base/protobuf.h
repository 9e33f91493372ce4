// Writing protocol buffers, in memory.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// All zero is an empty message. The caller frees `data`.
struct message {
    char *data;
    size_t size, capacity;
    bool failed; // for want of memory
};

// Bytes without a field, such as fields that were written before.
void message_add_raw(struct message *message, const void *data, size_t size);
// A number without a field, as the members of a packed list are.
void message_add_varint(struct message *message, uint64_t value);
void message_add_int(struct message *message, unsigned field, int64_t value);
// A fixed64, or the bits of a double.
void message_add_fixed(struct message *message, unsigned field, uint64_t value);
void message_add_bytes(struct message *message, unsigned field, const char *data, size_t size);
// Adds a message or a packed list, and empties it for the next.
void message_add_part(struct message *message, unsigned field, struct message *part);

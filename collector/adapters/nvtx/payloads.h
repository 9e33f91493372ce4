// The structs that a library attaches to its ranges. It registers a schema for each, and fields are found by
// their names there.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum payload_field {
    FIELD_HLO, // XLA's; these three are registered strings
    FIELD_LOCATIONS,
    FIELD_COMMON_LOCATIONS,
    FIELD_COMMUNICATOR, // NCCL's
    FIELD_PARENT,
    FIELD_RANKS,
    FIELD_DEVICES,
    FIELD_BYTES,
    PAYLOAD_FIELDS
};

// nvtxPayloadData_t
struct payload {
    uint64_t schema;
    size_t size;
    const char *data;
};

// nvtxPayloadSchemaRegister
uint64_t payloads_register(const char *domain, const void *attributes);
// False if it has no such field. `payload` may be NULL. It takes no lock.
bool payload_read(const char *domain, const struct payload *payload, enum payload_field field,
                  uint64_t *value);

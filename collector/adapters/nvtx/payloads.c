#include "collector/adapters/nvtx/payloads.h"

#include <stdatomic.h>
#include <string.h>

// These are as in nvToolsExtPayload.h, which the toolkits of early CUDA 12 lack.
enum { HAS_ENTRIES = 1 << 4, HAS_ENTRY_COUNT = 1 << 5, HAS_ID = 1 << 8 };
enum { TYPE_INT = 5, TYPE_INT32 = 15, TYPE_UINT64 = 18, TYPE_SIZE = 22, TYPE_REGISTERED_STRING = 80 };

#define FIRST_GIVEN_ID (UINT64_C(1) << 32)

struct entry {
    uint64_t flags, type;
    const char *name, *description;
    uint64_t detail, offset;
    const void *semantics, *reserved;
};

struct attributes {
    uint64_t fields;
    const char *name;
    uint64_t type, flags;
    const struct entry *entries;
    size_t entry_count, size, alignment;
    uint64_t id;
};

enum { MAX_SCHEMAS = 256 };

static const struct {
    const char *name;
    bool is_text;
} fields[PAYLOAD_FIELDS] = {
    [FIELD_HLO] = {"HLO", true},
    [FIELD_LOCATIONS] = {"Source locations", true},
    [FIELD_COMMON_LOCATIONS] = {"Common source locations", true},
    [FIELD_COMMUNICATOR] = {"NCCL communicator ID", false},
    [FIELD_PARENT] = {"Parent NCCL communicator ID", false},
    [FIELD_RANKS] = {"No. of ranks", false},
    [FIELD_DEVICES] = {"No. of devices", false},
    [FIELD_BYTES] = {"Message size [bytes]", false},
};

// Only those with a field that is read are kept.
static struct schema {
    _Atomic uint64_t id; // set last
    const char *domain;
    struct {
        uint32_t offset, size; // 0 for a field that it lacks
    } fields[PAYLOAD_FIELDS];
} schemas[MAX_SCHEMAS];

static _Atomic uint32_t schema_count;

static uint32_t size_of(const struct entry *entry, bool is_text) {
    if (is_text)
        return entry->type == TYPE_REGISTERED_STRING ? sizeof(void *) : 0;
    if (entry->type == TYPE_INT || entry->type == TYPE_INT32)
        return sizeof(int32_t);
    return entry->type == TYPE_UINT64 || entry->type == TYPE_SIZE ? sizeof(uint64_t) : 0;
}

uint64_t payloads_register(const char *domain, const void *attributes) {
    static _Atomic uint64_t last_id = FIRST_GIVEN_ID;
    const struct attributes *given = attributes;
    if (!given || !(given->fields & HAS_ENTRIES) || !given->entries)
        return 0;
    uint64_t id = given->fields & HAS_ID && given->id ? given->id : ++last_id;
    struct schema schema = {.domain = domain};
    bool is_read = false;
    size_t count = given->fields & HAS_ENTRY_COUNT && given->entry_count ? given->entry_count : SIZE_MAX;
    for (size_t i = 0; i < count && given->entries[i].type; i++) {
        const struct entry *entry = &given->entries[i];
        // An offset of 0 after the first is left for the tool to work out. Neither library does that.
        for (int field = 0; field < PAYLOAD_FIELDS && entry->name && (entry->offset || !i); field++) {
            if (strcmp(entry->name, fields[field].name) != 0)
                continue;
            schema.fields[field].offset = (uint32_t)entry->offset;
            schema.fields[field].size = size_of(entry, fields[field].is_text);
            is_read = true;
        }
    }
    uint32_t place = is_read && schema_count < MAX_SCHEMAS ? schema_count++ : MAX_SCHEMAS;
    if (place < MAX_SCHEMAS) {
        schemas[place].domain = domain;
        memcpy(schemas[place].fields, schema.fields, sizeof schema.fields);
        schemas[place].id = id;
    }
    return id;
}

bool payload_read(const char *domain, const struct payload *payload, enum payload_field field,
                  uint64_t *value) {
    *value = 0;
    for (uint32_t i = 0; payload && payload->data && i < schema_count && i < MAX_SCHEMAS; i++) {
        const struct schema *schema = &schemas[i];
        if (schema->id != payload->schema || !payload->schema || schema->domain != domain)
            continue;
        size_t size = schema->fields[field].size;
        if (!size || schema->fields[field].offset + size > payload->size)
            return false;
        memcpy(value, payload->data + schema->fields[field].offset, size);
        return true;
    }
    return false;
}

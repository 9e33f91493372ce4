// NVTX's functions, for scenarios to call through ctypes. Like every library, it has its own copy of NVTX.
#include <nvtx3/nvToolsExt.h>
#if __has_include(<nvtx3/nvToolsExtPayload.h>)
#include <nvtx3/nvToolsExtPayload.h>
#endif

#define OFFER(result, name, parameters) \
    result name parameters;             \
    result name parameters

OFFER(int, push, (const char *name)) {
    return nvtxRangePushA(name);
}

OFFER(int, push_wide, (const wchar_t *name)) {
    return nvtxRangePushW(name);
}

OFFER(int, pop, (void)) {
    return nvtxRangePop();
}

OFFER(void, start, (const char *name, nvtxRangeId_t *id)) {
    *id = nvtxRangeStartA(name);
}

OFFER(void, end, (const nvtxRangeId_t *id)) {
    nvtxRangeEnd(*id);
}

OFFER(void, push_registered, (const char *domain_name, const char *name)) {
    nvtxDomainHandle_t domain = nvtxDomainCreateA(domain_name);
    nvtxDomainRangePushEx(
        domain, &(nvtxEventAttributes_t){.version = NVTX_VERSION,
                                         .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                         .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
                                         .message.registered = nvtxDomainRegisterStringA(domain, name)});
}

OFFER(void, pop_in, (const char *domain_name)) {
    nvtxDomainRangePop(nvtxDomainCreateA(domain_name));
}

// As NCCL does.
OFFER(void, pop_with_payload, (const char *domain_name)) {
#ifdef NVTX_EXT_PAYLOAD_MODULEID
    nvtxRangePopPayload(nvtxDomainCreateA(domain_name), NULL, 0);
#else
    pop_in(domain_name);
#endif
}

#ifdef NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES
OFFER(const void *, register_string, (const char *domain_name, const char *text)) {
    return nvtxDomainRegisterStringA(nvtxDomainCreateA(domain_name), text);
}

// Each field is a word: a registered string if `is_text`, and else a number. `id` may be 0.
OFFER(uint64_t, register_schema,
      (const char *domain_name, uint64_t id, const char **names, size_t count, int is_text)) {
    nvtxPayloadSchemaEntry_t entries[8] = {0};
    for (size_t i = 0; i < count; i++)
        entries[i] =
            (nvtxPayloadSchemaEntry_t){.type = is_text ? NVTX_PAYLOAD_ENTRY_TYPE_NVTX_REGISTERED_STRING_HANDLE
                                                       : NVTX_PAYLOAD_ENTRY_TYPE_UINT64,
                                       .name = names[i],
                                       .offset = i * sizeof(uint64_t)};
    nvtxPayloadSchemaAttr_t schema = {.fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES |
                                                   NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES |
                                                   (id ? NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_SCHEMA_ID : 0),
                                      .entries = entries,
                                      .numEntries = count,
                                      .schemaId = id};
    return nvtxPayloadSchemaRegister(nvtxDomainCreateA(domain_name), &schema);
}

OFFER(void, push_payload, (const char *domain_name, const char *name, const nvtxPayloadData_t *payload)) {
    nvtxDomainHandle_t domain = nvtxDomainCreateA(domain_name);
    nvtxDomainRangePushEx(
        domain, &(nvtxEventAttributes_t){.version = NVTX_VERSION,
                                         .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                         .payloadType = NVTX_PAYLOAD_TYPE_EXT,
                                         .reserved0 = 1,
                                         .payload.ullValue = (uintptr_t)payload,
                                         .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
                                         .message.registered = nvtxDomainRegisterStringA(domain, name)});
}

OFFER(void, pop_payload, (const char *domain_name, const nvtxPayloadData_t *payload)) {
    nvtxRangePopPayload(nvtxDomainCreateA(domain_name), payload, 1);
}
#endif

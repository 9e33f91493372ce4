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

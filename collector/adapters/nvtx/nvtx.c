// NVTX's side of the ranges. Each library that uses NVTX has its own copy of it, which at its first use loads
// the library that NVTX_INJECTION64_PATH names, and has it fill a table of functions.
#include "base/utf8.h"
#include "collector/adapters/adapter.h"
#include "collector/adapters/nvtx/nccl.h"
#include "collector/adapters/nvtx/xla.h"
#include "collector/host/export.h"

#include <errno.h>

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#define UNNAMED "[unnamed]"
#define EXTENDED_PAYLOAD 0xDFBD0009U // a type of payload

static const char *from_wide(const wchar_t *wide, char text[MAX_RANGE_NAME]) {
    size_t length = 0;
    for (; wide && *wide && length + UTF8_MAX_BYTES < MAX_RANGE_NAME; wide++)
        length += utf8_write((uint32_t)*wide, text + length);
    text[length] = '\0';
    return text;
}

static const char *message_of(const nvtxEventAttributes_t *attributes, char text[MAX_RANGE_NAME]) {
    if (!attributes || attributes->size < offsetof(nvtxEventAttributes_t, message) + sizeof(void *))
        return NULL;
    if (attributes->messageType == NVTX_MESSAGE_TYPE_UNICODE)
        return from_wide(attributes->message.unicode, text);
    bool has_text = attributes->messageType == NVTX_MESSAGE_TYPE_ASCII ||
                    attributes->messageType == NVTX_MESSAGE_TYPE_REGISTERED;
    return has_text ? attributes->message.ascii : NULL;
}

static const char *named(const char *name) {
    return name && *name ? name : UNNAMED;
}

static bool is_domain(const char *domain, const char *name) {
    return domain && strcmp(domain, name) == 0;
}

static const struct payload *payload_of(const nvtxEventAttributes_t *attributes) {
    bool has_one = attributes && attributes->size >= sizeof *attributes &&
                   attributes->messageType == NVTX_MESSAGE_TYPE_REGISTERED &&
                   (uint32_t)attributes->payloadType == EXTENDED_PAYLOAD && attributes->reserved0 > 0;
    return has_one ? (const struct payload *)attributes->payload.ullValue : NULL;
}

// The results of pushing and popping are those that a program gets without any tool.
static int push_in(const char *domain, const char *name, const struct payload *payload) {
    int saved_errno = errno;
    if (is_domain(domain, XLA_DOMAIN))
        xla_push(domain, named(name), payload);
    else
        adapter_push_scope(domain, named(name));
    if (is_domain(domain, NCCL_DOMAIN))
        nccl_note_call(domain, named(name), payload);
    errno = saved_errno;
    return NVTX_NO_PUSH_POP_TRACKING;
}

static int pop_in(const char *domain) {
    int saved_errno = errno;
    adapter_pop_scope(domain);
    errno = saved_errno;
    return NVTX_NO_PUSH_POP_TRACKING;
}

static nvtxRangeId_t start_in(const char *domain, const char *name) {
    int saved_errno = errno;
    nvtxRangeId_t id = adapter_start_scope(domain, named(name));
    errno = saved_errno;
    return id;
}

static void end_range(nvtxRangeId_t id) {
    int saved_errno = errno;
    adapter_end_scope(id);
    errno = saved_errno;
}

// A handle is the text itself.
static const char *keep(const char *text) {
    int saved_errno = errno;
    const char *kept = adapter_keep_name(named(text));
    errno = saved_errno;
    return kept;
}

static int push_attributes_in(const char *domain, const nvtxEventAttributes_t *attributes) {
    return push_in(domain, message_of(attributes, (char[MAX_RANGE_NAME]){0}), payload_of(attributes));
}

static int push_attributes(const nvtxEventAttributes_t *attributes) {
    return push_attributes_in(NULL, attributes);
}

static int push_text(const char *name) {
    return push_in(NULL, name, NULL);
}

static int push_wide(const wchar_t *name) {
    return push_in(NULL, from_wide(name, (char[MAX_RANGE_NAME]){0}), NULL);
}

static int pop(void) {
    return pop_in(NULL);
}

static nvtxRangeId_t start_attributes_in(const char *domain, const nvtxEventAttributes_t *attributes) {
    return start_in(domain, message_of(attributes, (char[MAX_RANGE_NAME]){0}));
}

static nvtxRangeId_t start_attributes(const nvtxEventAttributes_t *attributes) {
    return start_attributes_in(NULL, attributes);
}

static nvtxRangeId_t start_text(const char *name) {
    return start_in(NULL, name);
}

static nvtxRangeId_t start_wide(const wchar_t *name) {
    return start_in(NULL, from_wide(name, (char[MAX_RANGE_NAME]){0}));
}

static void end_in(__attribute__((unused)) const char *domain, nvtxRangeId_t id) {
    end_range(id);
}

static const char *keep_wide(const wchar_t *text) {
    return keep(from_wide(text, (char[MAX_RANGE_NAME]){0}));
}

static const char *keep_in(const char *domain, const char *text) {
    int saved_errno = errno;
    const char *kept = is_domain(domain, XLA_DOMAIN) ? xla_keep(named(text)) : keep(text);
    errno = saved_errno;
    return kept;
}

static const char *keep_wide_in(__attribute__((unused)) const char *domain, const wchar_t *text) {
    return keep_wide(text);
}

#define CORE(name, function) {NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_##name, (NvtxFunctionPointer)(function)}
#define DOMAIN(name, function) \
    {NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_Domain##name, (NvtxFunctionPointer)(function)}

static const struct {
    NvtxCallbackModule module;
    unsigned id;
    NvtxFunctionPointer function;
} functions[] = {
    CORE(RangePushEx, push_attributes),
    CORE(RangePushA, push_text),
    CORE(RangePushW, push_wide),
    CORE(RangePop, pop),
    CORE(RangeStartEx, start_attributes),
    CORE(RangeStartA, start_text),
    CORE(RangeStartW, start_wide),
    CORE(RangeEnd, end_range),
    DOMAIN(RangePushEx, push_attributes_in),
    DOMAIN(RangePop, pop_in),
    DOMAIN(RangeStartEx, start_attributes_in),
    DOMAIN(RangeEnd, end_in),
    DOMAIN(CreateA, keep),
    DOMAIN(CreateW, keep_wide),
    DOMAIN(RegisterStringA, keep_in),
    DOMAIN(RegisterStringW, keep_wide_in),
};

EXPORT int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table);

// It starts no recording, and touches nothing of CUDA's. NVTX makes all that is not set do nothing.
EXPORT int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
    const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
    if (!callbacks || !adapter_start(HOOK_NVTX))
        return 0;
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        NvtxFunctionTable table = NULL;
        unsigned size = 0;
        if (callbacks->GetModuleFunctionTable(functions[i].module, &table, &size) &&
            functions[i].id <= size && table[functions[i].id])
            *table[functions[i].id] = functions[i].function;
    }
    return 1;
}

// The extension for payloads opens and closes the same ranges: NCCL pushes plainly, and pops with a payload.
// These are as in nvtxExtTypes.h and nvToolsExtPayload.h, which the toolkits of early CUDA 12 lack.
enum {
    PAYLOAD_MODULE = 2,
    SCHEMA_SLOT = 0,
    PUSH_SLOT = 3,
    POP_SLOT,
    START_SLOT,
    END_SLOT,
    WITHOUT_TOOL = -1
};

struct extension {
    uint16_t version, size, module, compatibility;
    size_t segment_count;
    struct {
        size_t id, slot_count;
        intptr_t *slots;
    } *segments;
};

// A name within the payloads, which come last, is not read.
static int push_payload(const char *domain) {
    push_in(domain, NULL, NULL);
    return WITHOUT_TOOL;
}

static int pop_payload(const char *domain, const struct payload *payloads, size_t count) {
    if (count && is_domain(domain, NCCL_DOMAIN))
        nccl_note_result(domain, payloads);
    pop_in(domain);
    return WITHOUT_TOOL;
}

static nvtxRangeId_t start_payload(const char *domain) {
    return start_in(domain, NULL);
}

EXPORT int InitializeInjectionNvtxExtension(const struct extension *extension);

EXPORT int InitializeInjectionNvtxExtension(const struct extension *extension) {
    if (extension->module == PAYLOAD_MODULE && extension->segment_count &&
        extension->segments->slot_count > END_SLOT && adapter_start(HOOK_NVTX)) {
        intptr_t *slots = extension->segments->slots;
        slots[SCHEMA_SLOT] = (intptr_t)payloads_register;
        slots[PUSH_SLOT] = (intptr_t)push_payload;
        slots[POP_SLOT] = (intptr_t)pop_payload;
        slots[START_SLOT] = (intptr_t)start_payload;
        slots[END_SLOT] = (intptr_t)end_in;
    }
    return 1;
}

#include "collector/adapters/nvtx/xla.h"

#include "base/hash.h"
#include "base/prefix.h"
#include "base/string_table.h"
#include "collector/adapters/adapter.h"
#include "collector/adapters/nvtx/xla_text.h"
#include "collector/host/slow_path.h"
#include "stackmerge/rules/framework.h"

#include <stdio.h>
#include <stdlib.h>

#define THUNK "Thunk:#"
#define OWN_NAME "op_name=\""
#define MODULE "XlaModule:#"

enum { MAX_KEPT_BYTES = 32 << 20 };

static struct string_table kept; // under the catalog's lock

// Every instruction of every module registers its title, its locations, and its HLO, of which only the name
// is kept.
static void shorten(const char *text, char *brief) {
    size_t first_line = 1 + strcspn(text + (*text != '\0'), "\n");
    char value[MAX_XLA_TEXT / 64];
    *brief = '\0';
    if (starts_with(text, THUNK)) {
        xla_title_value(text, "hlo_op=", value, sizeof value);
        bool holds_others = rule_matches(ENCLOSING_OPERATIONS, value);
        xla_title_value(text, "#name=", value, sizeof value);
        (void)snprintf(brief, MAX_XLA_TEXT, THUNK "%s%s",
                       holds_others ? "" : "name=", holds_others ? "" : value);
    } else if (starts_with(text, MODULE)) {
        const char *number = strstr(text, ",program_id=");
        (void)snprintf(brief, MAX_XLA_TEXT, "%.*s", number ? (int)(number - text) : MAX_XLA_TEXT, text);
    } else if (*text == '\n' && (text[1] == '-' || text[first_line - 1] == ']')) {
        (void)snprintf(brief, MAX_XLA_TEXT, "%s", text);
    } else if (*text != '\n' && strstr(text, OWN_NAME)) {
        const char *name = strstr(text, OWN_NAME) + strlen(OWN_NAME);
        (void)snprintf(brief, MAX_XLA_TEXT, "%.*s", (int)strcspn(name, "\""), name);
    } else if (*text != '\n' && !strstr(text, " = ")) {
        (void)snprintf(brief, MAX_RANGE_NAME, "%s", text);
    }
}

const char *xla_keep(const char *text) {
    char *brief = adapter_state() ? malloc(MAX_XLA_TEXT) : NULL;
    if (!brief)
        return "";
    shorten(text, brief);
    sigset_t signals;
    slow_path_enter(&signals);
    catalog_lock();
    if (!kept.byte_limit)
        string_table_init(&kept, MAX_KEPT_BYTES);
    const char *handle = string_table_text(&kept, string_table_intern(&kept, brief));
    catalog_unlock();
    slow_path_leave(&signals);
    free(brief);
    return handle ? handle : starts_with(text, THUNK) ? THUNK : "";
}

static const char *text_in(const char *domain, const struct payload *payload, enum payload_field field) {
    uint64_t handle;
    return payload_read(domain, payload, field, &handle) && handle ? (const char *)handle : "";
}

static uint32_t learn_origin(const void *source) {
    return xla_origin(source);
}

// Only a title that comes with a payload is sure to be a handle.
static uint32_t origin_of(const char *domain, const char *title, const struct payload *payload) {
    const struct adapter_state *state = adapter_state();
    if (!state || !payload || strcmp(title, THUNK) == 0)
        return 0;
    struct xla_source source = {
        state->xla_title ? state->xla_title : "", state->xla_locations ? state->xla_locations : "", title,
        text_in(domain, payload, FIELD_LOCATIONS), text_in(domain, payload, FIELD_HLO)};
    return adapter_recall(hash_bytes(0, (const void *)&source, sizeof source), learn_origin, &source);
}

void xla_push(const char *domain, const char *title, const struct payload *payload) {
    if (starts_with(title, THUNK)) {
        adapter_push_origin(domain, origin_of(domain, title, payload));
        return;
    }
    char name[MAX_RANGE_NAME];
    char module[MAX_RANGE_NAME / 2] = "";
    struct adapter_state *state = starts_with(title, MODULE) ? adapter_state() : NULL;
    if (state) {
        state->xla_title = payload ? title : NULL;
        state->xla_locations = text_in(domain, payload, FIELD_COMMON_LOCATIONS);
        xla_title_value(title, "hlo_module=", module, sizeof module);
    }
    size_t length = strcspn(title, "#");
    length -= title[length] && length && title[length - 1] == ':';
    (void)snprintf(name, sizeof name, "%.*s%s%s", (int)length, title, *module ? " " : "", module);
    adapter_push_scope(domain, name);
}

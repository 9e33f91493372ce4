#include "exporters/push/target.h"

#include "base/clock.h"
#include "base/parse.h"
#include "base/prefix.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#define ROUTE "/v1/deltas"
#define PYROSCOPE_ROUTE "/ingest"
#define PYROSCOPE_PERIOD_NS (10 * SECOND)
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
#define MIN_PERIOD_NS (100 * MILLISECOND)
#define MAX_PERIOD_NS (3600 * SECOND)

static const char *after_prefix(const char *text, const char *prefix) {
    return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

// Anything else could end a line of the request and begin another.
static bool is_one_word(const char *text) {
    for (; *text; text++)
        if ((unsigned char)*text <= ' ' || *text == '\x7f')
            return false;
    return true;
}

bool host_is_loopback(const char *host) {
    char name[64];
    if (snprintf(name, sizeof name, "%.*s", (int)strcspn(host, *host == '[' ? "]" : ":/?#"), host) >=
        (int)sizeof name)
        return false;
    return strcasecmp(name, "localhost") == 0 || strcmp(name, "[::1") == 0 ||
           (fnmatch("127.*", name, 0) == 0 && !name[strspn(name, "0123456789.")]);
}

int push_token_check(const char *token, struct error *error) {
    if (token && (strlen(token) >= MAX_PUSH_TOKEN || !is_one_word(token)))
        return error_set(error, -EINVAL, ENV_PUSH_TOKEN " has a space or a line break in it, or is too long");
    return 0;
}

static int read_socket(struct push_target *target, const char *path, struct error *error) {
    path += starts_with(path, "//") ? 2 : 0;
    if ((*path != '/' && *path != '@') || strlen(path) >= sizeof target->socket)
        return error_set(
            error, -EINVAL,
            "a socket to push to needs an absolute path of under %zu bytes, or @ and an abstract "
            "name, not \"%s\"",
            sizeof target->socket, path);
    (void)snprintf(target->socket, sizeof target->socket, "%s", path);
    (void)snprintf(target->shown, sizeof target->shown, "unix:%s", path);
    (void)snprintf(target->url, sizeof target->url, "http://localhost" ROUTE);
    target->is_local = true;
    return 0;
}

// Both go into requests as they are.
static int read_pyroscope_query(struct push_target *target, const char *rest, struct error *error) {
    (void)snprintf(target->application, sizeof target->application, "cuflame");
    while (rest[0] && rest[1]) {
        rest++; // past the ? or the &
        char *name = after_prefix(rest, "name=")     ? target->application
                     : after_prefix(rest, "tenant=") ? target->tenant
                                                     : NULL;
        const char *value = name ? strchr(rest, '=') + 1 : rest;
        size_t length = strspn(value, NAME_CHARACTERS);
        if (!name || !length || length >= MAX_PUSH_NAME || !strchr("&", value[length]))
            return error_set(
                error, -EINVAL,
                "a URL for Pyroscope takes only name=NAME and tenant=ID, of letters, digits and \"_.-\"");
        (void)snprintf(name, MAX_PUSH_NAME, "%.*s", (int)length, value);
        rest = value + length;
    }
    return 0;
}

static int read_address(struct push_target *target, const char *url, const char *authority,
                        struct error *error) {
    const char *at_sign = memrchr(authority, '@', strcspn(authority, "/?#"));
    const char *host = at_sign ? at_sign + 1 : authority;
    const char *query = host + strcspn(host, "?#");
    (void)snprintf(target->shown, sizeof target->shown, "%.*s%.*s", (int)(authority - url), url,
                   (int)(query - host), host);
    if (strchr(":/?#", *host) || !is_one_word(url))
        return error_set(error, -EINVAL, "the URL to push to, \"%s\", has no host, or has a space in it",
                         target->shown);
    const char *end = query;
    while (end[-1] == '/')
        end--;
    const char *route = target->is_pyroscope ? PYROSCOPE_ROUTE : ROUTE;
    bool has_route =
        (size_t)(end - host) > strlen(route) && strncmp(end - strlen(route), route, strlen(route)) == 0;
    if (snprintf(target->url, sizeof target->url, "%.*s%s%s", (int)(end - url), url, has_route ? "" : route,
                 target->is_pyroscope ? "" : query) >= MAX_PUSH_URL)
        return error_set(error, -EINVAL, "the URL to push to is over %d bytes long", MAX_PUSH_URL);
    target->is_local = host_is_loopback(host);
    return target->is_pyroscope ? read_pyroscope_query(target, query, error) : 0;
}

int push_target_read(struct push_target *target, const char *url, const char *period, const char *token,
                     struct error *error) {
    memset(target, 0, sizeof *target);
    const char *inner = after_prefix(url, "pyroscope+");
    target->is_pyroscope = inner;
    url = inner ? inner : url;
    target->period_ns = period && *period ? parse_duration(period) : inner ? PYROSCOPE_PERIOD_NS : SECOND;
    if (target->period_ns < MIN_PERIOD_NS || target->period_ns > MAX_PERIOD_NS)
        return error_set(error, -EINVAL, "the push period \"%s\" is not a time from 100ms to 60m, such as 2s",
                         period);
    if (inner && target->period_ns < SECOND) // its times are whole seconds
        target->period_ns = SECOND;
    if (push_token_check(token, error) < 0)
        return -EINVAL;
    (void)snprintf(target->token, sizeof target->token, "%s", token ? token : "");
    const char *rest = after_prefix(url, "unix:");
    if (rest && !inner)
        return read_socket(target, rest, error);
    rest = after_prefix(url, "http://");
    rest = rest ? rest : after_prefix(url, "https://");
    if (rest)
        return read_address(target, url, rest, error);
    return error_set(error, -EINVAL,
                     "the URL to push to must begin with http://, https:// or unix:, or with "
                     "pyroscope+http:// or pyroscope+https://");
}

void push_target_set_route(struct push_target *target, const char *route) {
    size_t end = strcspn(target->url, "?#") - strlen(target->is_pyroscope ? PYROSCOPE_ROUTE : ROUTE);
    (void)snprintf(target->url + end, sizeof target->url - end, "%s", route);
}

#include "server/http/access.h"

#include "exporters/push/target.h"

#include <event2/http.h>
#include <string.h>

static const char *header(struct evhttp_request *request, const char *name) {
    return evhttp_find_header(evhttp_request_get_input_headers(request), name);
}

static bool has(struct evhttp_request *request, const char *name, const char *value) {
    const char *found = header(request, name);
    return found && strcasecmp(found, value) == 0;
}

// A browser names the origin of every post, and of whatever it would let a script read. Other loads, such as
// a script's or a frame's, it marks with Sec-Fetch-Site.
static bool is_from_elsewhere(struct evhttp_request *request, bool is_front_page) {
    const char *origin = header(request, "Origin");
    const char *authority = origin ? strstr(origin, "://") : NULL;
    if (origin && !(authority && has(request, "Host", authority + strlen("://"))))
        return true;
    bool is_link = has(request, "Sec-Fetch-Mode", "navigate") && has(request, "Sec-Fetch-Dest", "document");
    return (has(request, "Sec-Fetch-Site", "cross-site") || has(request, "Sec-Fetch-Site", "same-site")) &&
           !(is_link && is_front_page);
}

// It takes as long wherever they differ.
static bool is_token(const char *given, size_t size, const char *token) {
    size_t length = strlen(token);
    volatile size_t difference = size ^ length;
    for (size_t i = 0; i < size; i++)
        difference |= (unsigned char)(given[i] ^ token[i % length]);
    return !difference;
}

// Browsers can ask for a password, and then send it with each request. Any user's name will do.
static bool has_password(const char *base64, const char *token) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    char plain[2 * MAX_PUSH_TOKEN];
    size_t size = 0;
    unsigned bits = 0;
    for (unsigned count = 0; *base64 && strchr(digits, *base64) && size < sizeof plain; base64++) {
        bits = bits << 6 | (unsigned)(strchr(digits, *base64) - digits);
        if ((count += 6) >= 8)
            plain[size++] = (char)(bits >> (count -= 8));
    }
    const char *colon = size ? memchr(plain, ':', size) : NULL;
    return colon && is_token(colon + 1, (size_t)(plain + size - colon - 1), token);
}

static bool has_token(struct evhttp_request *request, const char *token) {
    const char *scheme = header(request, "Authorization");
    if (!scheme)
        return false;
    const char *given = scheme + strcspn(scheme, " ");
    given += strspn(given, " ");
    return strncasecmp(scheme, "Bearer ", strlen("Bearer ")) == 0
               ? is_token(given, strlen(given), token)
               : strncasecmp(scheme, "Basic ", strlen("Basic ")) == 0 && has_password(given, token);
}

bool access_check(struct evhttp_request *request, const char *token, bool is_front_page,
                  struct http_answer *answer) {
    const char *host = header(request, "Host");
    if (is_from_elsewhere(request, is_front_page)) {
        answer_with_text(answer, 403, "pages from other origins may not use this server");
    } else if (!*token && host && !host_is_loopback(host)) {
        // This stops DNS rebinding, by which a web page would get our origin.
        answer_with_text(
            answer, 403,
            "without a token this server answers only to localhost; start it with " ENV_PUSH_TOKEN);
    } else if (*token && !has_token(request, token)) {
        answer_with_text(answer, 401,
                         "this server needs its token: in " ENV_PUSH_TOKEN ", or as the password");
        answer_add_header(answer, "WWW-Authenticate", "Basic realm=\"cuflame: any name, and the token\"");
        answer_add_header(answer, "WWW-Authenticate", "Bearer");
    }
    return !answer->status;
}

#include "server/http/listener.h"

#include "base/prefix.h"
#include "exporters/push/target.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_loopback(const struct sockaddr *address) {
    if (address->sa_family == AF_INET)
        return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> IN_CLASSA_NSHIFT ==
               IN_LOOPBACKNET;
    return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
}

static int look_up(const char *address, struct addrinfo **found, struct error *error) {
    const char *text = starts_with(address, "http://") ? address + strlen("http://") : address;
    const char *colon = strrchr(text, ':');
    const char *port = colon ? colon + 1 : text;
    size_t digits = strspn(port, "0123456789");
    bool in_brackets = colon && *text == '[' && colon[-1] == ']';
    char host[NI_MAXHOST] = "127.0.0.1";
    if (colon)
        (void)snprintf(host, sizeof host, "%.*s", (int)(colon - text) - 2 * in_brackets, text + in_brackets);
    if (!digits || port[digits] || strtol(port, NULL, 10) > UINT16_MAX || (!in_brackets && strchr(host, ':')))
        return error_set(error, -EINVAL,
                         "--listen needs HOST:PORT, such as 127.0.0.1:4242 or [::1]:4242, not \"%s\"",
                         address);
    int code = getaddrinfo(*host ? host : "0.0.0.0", port,
                           &(struct addrinfo){.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM}, found);
    return code ? error_set(error, -EINVAL, "cannot listen on %s: %s", address, gai_strerror(code)) : 0;
}

static void describe(struct listener *listener) {
    struct sockaddr_storage bound = {0};
    socklen_t size = sizeof bound;
    char host[64] = "";
    char port[8] = "";
    if (getsockname(listener->socket, (struct sockaddr *)&bound, &size) == 0)
        getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV);
    (void)snprintf(listener->url, sizeof listener->url, strchr(host, ':') ? "http://[%s]:%s" : "http://%s:%s",
                   host, port);
}

static int bind_to(struct listener *listener, const struct addrinfo *chosen) {
    listener->socket = socket(chosen->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    // Connections inherit TCP_NODELAY. Without it an answer's body would wait for its head to be
    // acknowledged.
    if (listener->socket >= 0 &&
        setsockopt(listener->socket, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        setsockopt(listener->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0 &&
        bind(listener->socket, chosen->ai_addr, chosen->ai_addrlen) == 0 &&
        listen(listener->socket, SOMAXCONN) == 0)
        return 0;
    int cause = errno;
    if (listener->socket >= 0)
        close(listener->socket);
    listener->socket = -1;
    return -cause;
}

int listener_open(struct listener *listener, const char *address, bool has_token, struct error *error) {
    *listener = (struct listener){.socket = -1};
    struct addrinfo *found = NULL;
    int result = look_up(address, &found, error);
    if (result < 0 || !found)
        return result;
    const struct addrinfo *chosen = found; // IPv4 if the name has both, since senders may know only that
    for (const struct addrinfo *other = found; other && chosen->ai_family != AF_INET; other = other->ai_next)
        chosen = other->ai_family == AF_INET ? other : chosen;
    listener->is_loopback = is_loopback(chosen->ai_addr);
    if (!listener->is_loopback && !has_token)
        result = error_set(error, -EACCES,
                           "other machines can reach %s, so it needs a token; set " ENV_PUSH_TOKEN
                           " to a secret, here and for the jobs",
                           address);
    else if ((result = bind_to(listener, chosen)) < 0)
        error_set(error, result, "cannot listen on %s: %s%s", address, strerror(-result),
                  result == -EADDRINUSE ? "; name another port with --listen" : "");
    else
        describe(listener);
    freeaddrinfo(found);
    return result;
}

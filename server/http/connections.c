#include "server/http/connections.h"

#include "base/clock.h"
#include "server/workers/work_queue.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#define BUSY                                                                                      \
    "HTTP/1.1 503 Service Unavailable\r\nRetry-After: " RETRY_AFTER_S "\r\nConnection: close\r\n" \
    "Content-Type: text/plain\r\nContent-Length: 23\r\n\r\nthe server is too busy\n"

enum {
    MAX_DESCRIPTORS = 16384,
    SPARE_DESCRIPTORS = 64,
    MAX_LINGERING = 32,
    MAX_UNREAD_BYTES = 128 << 20, // in all. Past that, no request may grow beyond the next
    SMALL_REQUEST_BYTES = 32 << 10,
    MAX_UNSENT_BYTES = 256 << 20,
    LINGER_S = 5
};

struct connection {
    struct connections *all;
    struct bufferevent *stream;
    struct evhttp_connection *http;
    struct event *check;
    int socket;
    size_t unread; // what has come after its last whole request
    bool is_working;
};

struct lingerer {
    struct event *reading; // NULL while the place is free
    int64_t until_ns;
};

struct connections {
    struct event_base *base;
    size_t count, max_count, unread;
    struct connection *by_socket[MAX_DESCRIPTORS];
    struct lingerer lingerers[MAX_LINGERING];
};

static void stop_lingering(struct lingerer *lingerer) {
    int socket = event_get_fd(lingerer->reading);
    event_free(lingerer->reading);
    lingerer->reading = NULL;
    close(socket);
}

static void discard(evutil_socket_t socket, short what, void *argument) {
    struct lingerer *lingerer = argument;
    ssize_t size = what & EV_READ ? recv(socket, NULL, 1 << 20, MSG_TRUNC | MSG_DONTWAIT) : 0;
    if (size == 0 || (size < 0 && errno != EAGAIN) || clock_ns(CLOCK_MONOTONIC) > lingerer->until_ns)
        stop_lingering(lingerer);
}

// libevent shuts the socket for writing and closes its descriptor. A copy keeps it open for reading.
static void linger(struct connections *all, int socket) {
    struct lingerer *lingerer = all->lingerers;
    while (lingerer < all->lingerers + MAX_LINGERING && lingerer->reading)
        lingerer++;
    int copy = lingerer < all->lingerers + MAX_LINGERING ? fcntl(socket, F_DUPFD_CLOEXEC, 0) : -1;
    if (copy < 0)
        return;
    *lingerer = (struct lingerer){event_new(all->base, copy, EV_READ | EV_PERSIST, discard, lingerer),
                                  clock_ns(CLOCK_MONOTONIC) + LINGER_S * SECOND};
    if (!lingerer->reading)
        close(copy);
    else if (event_add(lingerer->reading, &(struct timeval){.tv_sec = LINGER_S}) < 0)
        stop_lingering(lingerer);
}

static bool is_too_much(const struct connection *connection) {
    return connection->all->unread > MAX_UNREAD_BYTES && connection->unread > SMALL_REQUEST_BYTES &&
           !connection->is_working;
}

static void count_bytes(struct evbuffer *input, const struct evbuffer_cb_info *change, void *argument) {
    (void)input;
    struct connection *connection = argument;
    connection->unread += change->n_added;
    connection->all->unread += change->n_added;
    if (is_too_much(connection)) // it cannot be closed in the middle of a read
        event_active(connection->check, 0, 0);
}

static void forget(struct evhttp_connection *http, void *argument) {
    (void)http;
    struct connection *connection = argument;
    struct connections *all = connection->all;
    if (connection->unread)
        linger(all, connection->socket);
    if (connection->socket < MAX_DESCRIPTORS)
        all->by_socket[connection->socket] = NULL;
    all->unread -= connection->unread;
    all->count--;
    evbuffer_remove_cb(bufferevent_get_input(connection->stream), count_bytes, connection);
    event_free(connection->check);
    free(connection);
}

// Before version 2.2, libevent tells of a new connection only by asking for its stream. It has made the rest
// by the time that this runs, and has read nothing.
static bool meet(struct connection *connection) {
    struct connections *all = connection->all;
    void *http = NULL;
    bufferevent_getcb(connection->stream, NULL, NULL, NULL, &http);
    connection->http = http;
    connection->socket = bufferevent_getfd(connection->stream);
    bufferevent_decref(connection->stream);
    if (!http) {
        event_free(connection->check);
        free(connection);
        return false;
    }
    all->count++;
    if (connection->socket < MAX_DESCRIPTORS)
        all->by_socket[connection->socket] = connection;
    evhttp_connection_set_closecb(http, forget, connection);
    evbuffer_add_cb(bufferevent_get_input(connection->stream), count_bytes, connection);
    return true;
}

static void check(evutil_socket_t unused, short what, void *argument) {
    (void)unused;
    (void)what;
    struct connection *connection = argument;
    bool is_new = !connection->http;
    if (is_new && !meet(connection))
        return;
    if (is_new ? connection->all->count > connection->all->max_count : is_too_much(connection)) {
        (void)send(connection->socket, BUSY, sizeof BUSY - 1, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (is_new)
            linger(connection->all, connection->socket);
        evhttp_connection_free(connection->http);
    }
}

// If it returns NULL, libevent makes a stream of its own, and that connection goes without limits.
static struct bufferevent *make_stream(struct event_base *base, void *argument) {
    struct connection *connection = calloc(1, sizeof *connection);
    struct event *event = connection ? event_new(base, -1, 0, check, connection) : NULL;
    struct bufferevent *stream = event ? bufferevent_socket_new(base, -1, 0) : NULL;
    if (!stream) {
        if (event)
            event_free(event);
        free(connection);
        return NULL;
    }
    *connection = (struct connection){.all = argument, .stream = stream, .check = event};
    bufferevent_incref(stream);
    event_active(event, 0, 0);
    return stream;
}

struct connections *connections_new(struct event_base *base, struct evhttp *http) {
    struct connections *all = calloc(1, sizeof *all);
    struct rlimit limit;
    if (!all || getrlimit(RLIMIT_NOFILE, &limit) < 0) {
        free(all);
        return NULL;
    }
    limit.rlim_cur = limit.rlim_max < MAX_DESCRIPTORS ? limit.rlim_max : MAX_DESCRIPTORS;
    (void)setrlimit(RLIMIT_NOFILE, &limit);
    rlim_t spare = SPARE_DESCRIPTORS + MAX_LINGERING;
    all->max_count = limit.rlim_cur > 2 * spare ? limit.rlim_cur - spare : limit.rlim_cur / 4;
    all->base = base;
    evhttp_set_bevcb(http, make_stream, all);
    return all;
}

void connections_free(struct connections *connections) {
    for (size_t i = 0; connections && i < MAX_LINGERING; i++)
        if (connections->lingerers[i].reading)
            stop_lingering(&connections->lingerers[i]);
    free(connections);
}

// NULL if the client has gone.
static struct connection *connection_of(struct connections *all, struct evhttp_request *request) {
    struct evhttp_connection *http = evhttp_request_get_connection(request);
    int socket = http ? bufferevent_getfd(evhttp_connection_get_bufferevent(http)) : -1;
    return socket >= 0 && socket < MAX_DESCRIPTORS ? all->by_socket[socket] : NULL;
}

void connections_begin(struct connections *connections, struct evhttp_request *request) {
    struct connection *connection = connection_of(connections, request);
    if (connection) {
        size_t behind = evbuffer_get_length(bufferevent_get_input(connection->stream)); // further requests
        connections->unread = connections->unread - connection->unread + behind;
        connection->unread = behind;
        connection->is_working = true;
    }
}

void connections_end(struct connections *connections, struct evhttp_request *request) {
    struct connection *connection = connection_of(connections, request);
    if (connection)
        connection->is_working = false;
}

size_t connections_count(const struct connections *connections) {
    return connections->count;
}

bool connections_are_backed_up(const struct connections *connections) {
    size_t unsent = 0;
    for (size_t i = 0; i < MAX_DESCRIPTORS; i++)
        if (connections->by_socket[i])
            unsent += evbuffer_get_length(bufferevent_get_output(connections->by_socket[i]->stream));
    return unsent > MAX_UNSENT_BYTES;
}

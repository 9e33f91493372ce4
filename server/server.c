#include "server/server.h"

#include "base/background_thread.h"
#include "base/random.h"
#include "server/http/listener.h"
#include "server/http/routes.h"
#include "server/storage/inbox.h"
#include "server/workers/workers.h"

#include <errno.h>
#include <event2/event.h>
#include <event2/listener.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    MAX_WAITING_DELTAS = 4096,
    MAX_WAITING_BYTES = 64 << 20,
    MAX_WAITING_QUERIES = 16,
    MAX_HEADER_BYTES = 64 << 10,
    IDLE_TIMEOUT_S = 120,
    STACK_BYTES = 8 << 20
};

// Two readers, so that a slow export leaves one for the live pages.
static const struct role {
    const char *name;
    void (*run)(struct state *state, struct database *database);
} roles[] = {{"ingest", ingest_run},
             {"compactor", compactor_run},
             {"reader", reader_run},
             {"reader", reader_run},
             {"surveyor", surveyor_run}};

enum { WORKERS = sizeof roles / sizeof *roles };

struct worker {
    const struct role *role; // NULL unless it has started
    struct state *state;
    struct database database;
    pthread_t thread;
};

struct server {
    struct state state;
    struct worker workers[WORKERS];
    struct routes routes;
    struct listener listener;
    int bell;
    struct event_base *base;
    struct evhttp *http;
    struct event *events[3];
};

static void *work(void *argument) {
    struct worker *worker = argument;
    worker->role->run(worker->state, &worker->database);
    return NULL;
}

static int start_workers(struct server *server, struct error *error) {
    int result = 0;
    for (size_t i = 0; i < WORKERS && result == 0; i++) {
        struct worker *worker = &server->workers[i];
        *worker = (struct worker){.role = &roles[i], .state = &server->state};
        result = database_open(&worker->database, &server->state.storage, roles[i].run == ingest_run, error);
        if (result == 0 && i == 0) {
            database_begin(&worker->database, false);
            server->state.inbox_bytes = inbox_size(&worker->database);
            result = database_end(&worker->database, error);
        }
        if (result == 0)
            result =
                background_thread_start(&worker->thread, roles[i].name, STACK_BYTES, work, worker, error);
        worker->role = result == 0 ? worker->role : NULL;
    }
    return result;
}

// A sender that gets no answer sends again, and a repeat is dropped.
static void stop_workers(struct server *server) {
    server->state.is_stopping = true;
    sem_post(&server->state.compactor_wakeup);
    sem_post(&server->state.surveyor_wakeup);
    work_queue_close(&server->state.deltas);
    work_queue_close(&server->state.queries);
    for (struct worker *worker = server->workers; worker < server->workers + WORKERS; worker++) {
        if (worker->role)
            pthread_join(worker->thread, NULL);
        database_close(&worker->database);
    }
    work_queue_close(&server->state.answered);
}

static void on_bell(evutil_socket_t bell, short what, void *routes) {
    (void)what;
    (void)eventfd_read(bell, &(eventfd_t){0});
    routes_send_answered(routes);
}

static void on_signal(evutil_socket_t signal, short what, void *base) {
    (void)signal;
    (void)what;
    event_base_loopexit(base, NULL);
}

// Without this, libevent would print a line for each connection that finds no descriptor.
static void on_accept_error(struct evconnlistener *listener, void *unused) {
    (void)listener;
    (void)unused;
}

static int start_http(struct server *server) {
    struct event_base *base = server->base = event_base_new();
    struct evhttp *http = server->http = base ? evhttp_new(base) : NULL;
    server->routes.connections = http ? connections_new(base, http) : NULL;
    if (!server->routes.connections)
        return -ENOMEM;
    evhttp_set_gencb(http, routes_handle, &server->routes);
    evhttp_set_allowed_methods(http, UINT16_MAX);
    evhttp_set_default_content_type(http, NULL);
    evhttp_set_timeout(http, IDLE_TIMEOUT_S);
    evhttp_set_max_headers_size(http, MAX_HEADER_BYTES);
    evhttp_set_max_body_size(http, server->state.storage.inbox_bytes);
    server->events[0] = event_new(base, server->bell, EV_READ | EV_PERSIST, on_bell, &server->routes);
    server->events[1] = evsignal_new(base, SIGINT, on_signal, base);
    server->events[2] = evsignal_new(base, SIGTERM, on_signal, base);
    for (size_t i = 0; i < sizeof server->events / sizeof *server->events; i++)
        if (!server->events[i] || event_add(server->events[i], NULL) < 0)
            return -ENOMEM;
    struct evhttp_bound_socket *bound = evhttp_accept_socket_with_handle(http, server->listener.socket);
    if (!bound)
        return -ENOMEM;
    server->listener.socket = -1; // libevent's now
    evconnlistener_set_error_cb(evhttp_bound_socket_get_listener(bound), on_accept_error);
    return 0;
}

static void stop_http(struct server *server) {
    for (size_t i = 0; i < sizeof server->events / sizeof *server->events; i++)
        if (server->events[i])
            event_free(server->events[i]);
    if (server->http)
        evhttp_free(server->http);
    connections_free(server->routes.connections);
    if (server->base)
        event_base_free(server->base);
}

static int start(struct server *server, const struct server_settings *settings, struct error *error) {
    int result = server->bell < 0
                     ? error_set(error, -errno, "cannot start: %m")
                     : listener_open(&server->listener, settings->address, *settings->token, error);
    if (result == 0)
        result = storage_open(&server->state.storage, settings->folder, settings->disk_bytes, error);
    if (result == 0)
        result = error_from_code(error, tally_init(&server->state.tally));
    if (result == 0)
        result = error_from_code(error, job_board_init(&server->state.board));
    if (result == 0)
        result = error_from_code(error, start_http(server));
    return result < 0 ? result : start_workers(server, error);
}

int server_run(const struct server_settings *settings, struct error *error) {
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    struct server server = {.state.storage.folder = -1,
                            .routes = {&server.state, NULL, settings->token, random_bits()},
                            .listener.socket = -1,
                            .bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    struct state *state = &server.state;
    work_queue_init(&state->deltas, MAX_WAITING_DELTAS, MAX_WAITING_BYTES, -1);
    work_queue_init(&state->queries, MAX_WAITING_QUERIES, 0, -1);
    work_queue_init(&state->answered, SIZE_MAX, SIZE_MAX, server.bell);
    sem_init(&state->compactor_wakeup, 0, 0);
    sem_init(&state->surveyor_wakeup, 0, 0);
    int result = start(&server, settings, error);
    if (result == 0) {
        error_print("serving %s from %s%s", server.listener.url, settings->folder,
                    *settings->token ? "; browsers take the token as the password" : "");
        event_base_dispatch(server.base);
    }
    stop_workers(&server);
    stop_http(&server);
    if (server.listener.socket >= 0)
        close(server.listener.socket);
    if (server.bell >= 0)
        close(server.bell);
    job_board_free(&state->board);
    tally_free(&state->tally);
    storage_close(&state->storage);
    return result;
}

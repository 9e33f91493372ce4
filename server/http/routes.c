#include "server/http/routes.h"

#include "exporters/page/html.h"
#include "server/http/access.h"
#include "server/http/metrics.h"
#include "server/workers/query.h"

#include <errno.h>
#include <event2/buffer.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define SILENCE_STEP_NS (7 * SECOND)
#define LONGEST_SILENCE_NS (3600 * SECOND)

enum route {
    ROUTE_VIEWER,
    ROUTE_DATA,
    ROUTE_REPORT,
    ROUTE_EXPORT,
    ROUTE_JOBS,
    ROUTE_STATUS,
    ROUTE_DIFF,
    ROUTE_METRICS,
    ROUTE_HEALTH,
    ROUTE_DELTAS,
    ROUTES
};

static const char *const paths[ROUTES] = {"/",        "/data",      "/report.html", "/v1/export",
                                          "/v1/jobs", "/v1/status", "/diff.html",   "/metrics",
                                          "/healthz", "/v1/deltas"};

static void free_body(const void *data, size_t size, void *body) {
    (void)data;
    (void)size;
    free(body);
}

static void send_answer(struct routes *routes, struct evhttp_request *request, struct http_answer *answer) {
    static const char *const always[][2] = {{"Cache-Control", "private, no-cache"},
                                            {"X-Content-Type-Options", "nosniff"},
                                            {"X-Frame-Options", "DENY"},
                                            {"Cross-Origin-Resource-Policy", "same-origin"}};
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    for (size_t i = 0; i < sizeof always / sizeof *always; i++)
        evhttp_add_header(headers, always[i][0], always[i][1]);
    for (size_t i = 0; i < MAX_ANSWER_HEADERS && answer->headers[i].name; i++)
        evhttp_add_header(headers, answer->headers[i].name, answer->headers[i].value);
    if (answer->type)
        evhttp_add_header(headers, "Content-Type", answer->type);
    struct bytes body = answer->body;
    if (body.size && evhttp_request_get_command(request) != EVHTTP_REQ_HEAD) {
        if (evbuffer_add_reference(evhttp_request_get_output_buffer(request), body.data, body.size, free_body,
                                   body.data) == 0)
            answer->body.data = NULL;
        else
            answer->status = 500;
    }
    connections_end(routes->connections, request);
    evhttp_send_reply(request, answer->status, answer->status == 422 ? "Unprocessable Content" : NULL, NULL);
}

void routes_send_answered(struct routes *routes) {
    for (struct work_item *item; (item = work_queue_take(&routes->state->answered, false));) {
        send_answer(routes, item->request, &item->answer);
        work_item_free(item);
    }
}

// These return whether a thread has taken the job. If not, it has its answer.
static bool take_delta(struct routes *routes, struct work_item *item) {
    struct evbuffer *body = evhttp_request_get_input_buffer(item->request);
    item->body.size = evbuffer_get_length(body);
    item->body.data = malloc(item->body.size + 1);
    if (item->body.data) {
        evbuffer_remove(body, item->body.data, item->body.size);
        item->body.data[item->body.size] = '\0';
        if (work_queue_put(&routes->state->deltas, item))
            return true;
    }
    routes->state->delta_counts[DELTA_DEFERRED]++;
    answer_busy(&item->answer, "deltas are coming faster than they can be read");
    return false;
}

// The count is from before the query is worked out, so an answer is never older than its tag.
static bool is_unchanged(struct routes *routes, struct work_item *item) {
    if (item->query->kind != QUERY_PAGE || item->query->moves)
        return false;
    uint64_t hash = routes->nonce;
    for (const char *at = evhttp_request_get_uri(item->request); *at; at++)
        hash = hash * 1099511628211U + (unsigned char)*at;
    // A process falls silent when nothing comes.
    int64_t heard_ns = routes->state->board.heartbeat_ns;
    hash += heard_ns
                ? (uint64_t)(MIN(clock_ns(CLOCK_MONOTONIC) - heard_ns, LONGEST_SILENCE_NS) / SILENCE_STEP_NS)
                : 0;
    answer_add_header(&item->answer, "ETag", "\"%" PRIx64 "-%" PRId64 "\"", hash,
                      (int64_t)routes->state->delta_counts[DELTA_ADDED]);
    const char *known = evhttp_find_header(evhttp_request_get_input_headers(item->request), "If-None-Match");
    return known && strstr(known, item->answer.headers[0].value);
}

static bool take_query(struct routes *routes, struct work_item *item, enum query_kind kind) {
    struct error error;
    int result = query_read(&item->query, kind,
                            evhttp_uri_get_query(evhttp_request_get_evhttp_uri(item->request)), &error);
    if (result < 0) {
        answer_with_text(&item->answer, result == -ENOMEM ? 500 : 400, error.text);
    } else if (is_unchanged(routes, item)) {
        item->answer.status = 304;
    } else if (connections_are_backed_up(routes->connections) ||
               !work_queue_put(&routes->state->queries, item)) {
        routes->state->query_counts[QUERY_DEFERRED]++;
        answer_busy(&item->answer, "too many queries are waiting");
    } else {
        return true;
    }
    return false;
}

static void write_at_once(struct routes *routes, enum route route, struct http_answer *answer) {
    struct memory_stream text;
    int result = memory_stream_begin(&text);
    if (result == 0 && route == ROUTE_VIEWER)
        html_write_live(text.out, true);
    else if (result == 0)
        metrics_write(text.out, routes->state, connections_count(routes->connections));
    if (memory_stream_finish(&text, result) < 0)
        answer_with_text(answer, 500, "out of memory");
    else
        *answer =
            (struct http_answer){.status = 200,
                                 .type = route == ROUTE_VIEWER ? "text/html; charset=utf-8"
                                                               : "text/plain; version=0.0.4; charset=utf-8",
                                 .body = {text.data, text.size}};
}

// It needs no token, so it does not name the cause.
static void tell_health(struct state *state, struct http_answer *answer) {
    if (state->is_failing[WRITER_INGEST] || state->is_failing[WRITER_COMPACTOR])
        answer_busy(answer, "the database cannot be written; the server's stderr says why");
    else
        answer_with_text(answer, 200, "ok");
}

static bool has_method_for(struct evhttp_request *request, enum route route, struct http_answer *answer) {
    enum evhttp_cmd_type method = evhttp_request_get_command(request);
    if (route == ROUTE_DELTAS ? method == EVHTTP_REQ_POST
                              : method == EVHTTP_REQ_GET || method == EVHTTP_REQ_HEAD)
        return true;
    answer_with_text(answer, 405, route == ROUTE_DELTAS ? "this route takes POST" : "this route takes GET");
    answer_add_header(answer, "Allow", route == ROUTE_DELTAS ? "POST" : "GET, HEAD");
    return false;
}

static bool take(struct routes *routes, struct work_item *item) {
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(item->request));
    enum route route = 0;
    while (route < ROUTES && strcmp(path && *path ? path : "/", paths[route]) != 0)
        route++;
    if (route != ROUTE_HEALTH &&
        !access_check(item->request, routes->token, route == ROUTE_VIEWER, &item->answer))
        return false;
    if (route == ROUTES)
        answer_with_text(&item->answer, 404,
                         "no such route; there are /, /v1/deltas, /v1/export, /v1/jobs, /v1/status, /metrics "
                         "and /healthz");
    if (route == ROUTES || !has_method_for(item->request, route, &item->answer))
        return false;
    switch (route) {
    case ROUTE_DELTAS:
        return take_delta(routes, item);
    case ROUTE_DATA:
        return take_query(routes, item, QUERY_PAGE);
    case ROUTE_REPORT:
        return take_query(routes, item, QUERY_REPORT);
    case ROUTE_EXPORT:
        return take_query(routes, item, QUERY_EXPORT);
    case ROUTE_JOBS:
        return take_query(routes, item, QUERY_JOBS);
    case ROUTE_STATUS:
        return take_query(routes, item, QUERY_STATUS);
    case ROUTE_DIFF:
        return take_query(routes, item, QUERY_DIFF);
    case ROUTE_HEALTH:
        tell_health(routes->state, &item->answer);
        return false;
    default:
        write_at_once(routes, route, &item->answer);
        return false;
    }
}

void routes_handle(struct evhttp_request *request, void *argument) {
    struct routes *routes = argument;
    connections_begin(routes->connections, request);
    struct work_item *item = calloc(1, sizeof *item);
    if (!item) {
        send_answer(routes, request, &(struct http_answer){.status = 503});
        return;
    }
    item->request = request;
    if (!take(routes, item)) {
        send_answer(routes, request, &item->answer);
        work_item_free(item);
    }
}

#include "exporters/push/http_client.h"

#include "base/clock.h"
#include "base/file_thread.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

// The checks in curl's header would not apply to calls through pointers anyway.
#undef curl_easy_setopt
#undef curl_easy_getinfo

enum { CONNECT_TIMEOUT_MS = 5000, WAIT_SLICE_MS = 50, SHOWN_START = 50, SHOWN_END = 160 };

static struct {
    __typeof__(curl_global_init) *global_init;
    __typeof__(curl_easy_init) *easy_init;
    __typeof__(curl_easy_cleanup) *easy_cleanup;
    __typeof__(curl_easy_setopt) *set;
    __typeof__(curl_easy_getinfo) *get;
    __typeof__(curl_easy_strerror) *describe;
    __typeof__(curl_multi_init) *multi_init;
    __typeof__(curl_multi_cleanup) *multi_cleanup;
    __typeof__(curl_multi_add_handle) *add;
    __typeof__(curl_multi_remove_handle) *remove;
    __typeof__(curl_multi_perform) *perform;
    __typeof__(curl_multi_wait) *wait;
    __typeof__(curl_multi_info_read) *read_news;
} curl;

struct http_client {
    const struct push_target *target;
    CURLM *multi;
    CURL *easy;
    struct file_thread *thread; // which has all of libcurl's descriptors
    FILE *whole_body;           // NULL unless it is wanted
    char cause[CURL_ERROR_SIZE];
    char body[16 << 10];
};

static void *find(void *libcurl, const char *name, int *result, struct error *error) {
    void *function = dlsym(libcurl, name);
    if (!function)
        *result = error_set(error, -ENOSYS, "libcurl has no %s", name);
    return function;
}

int http_client_init(void *libcurl, struct error *error) {
    static bool started;
    if (started)
        return 0;
    int result = 0;
    curl.global_init = find(libcurl, "curl_global_init", &result, error);
    curl.easy_init = find(libcurl, "curl_easy_init", &result, error);
    curl.easy_cleanup = find(libcurl, "curl_easy_cleanup", &result, error);
    curl.set = find(libcurl, "curl_easy_setopt", &result, error);
    curl.get = find(libcurl, "curl_easy_getinfo", &result, error);
    curl.describe = find(libcurl, "curl_easy_strerror", &result, error);
    curl.multi_init = find(libcurl, "curl_multi_init", &result, error);
    curl.multi_cleanup = find(libcurl, "curl_multi_cleanup", &result, error);
    curl.add = find(libcurl, "curl_multi_add_handle", &result, error);
    curl.remove = find(libcurl, "curl_multi_remove_handle", &result, error);
    curl.perform = find(libcurl, "curl_multi_perform", &result, error);
    curl.wait = find(libcurl, "curl_multi_wait", &result, error);
    curl.read_news = find(libcurl, "curl_multi_info_read", &result, error);
    // Never undone: the program may use the same libcurl.
    if (result == 0 && curl.global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        result = error_set(error, -EIO, "libcurl would not start");
    started = result == 0;
    return result;
}

static size_t keep_start_of_body(char *data, size_t one, size_t size, void *argument) {
    (void)one;
    struct http_client *client = argument;
    size_t used = strlen(client->body);
    size_t room = sizeof client->body - 1 - used;
    *(char *)mempcpy(client->body + used, data, size < room ? size : room) = '\0';
    return client->whole_body ? fwrite(data, 1, size, client->whole_body) : size;
}

static bool make_request(struct http_client *client) {
    const struct push_target *target = client->target;
    CURL *easy = client->easy = curl.easy_init();
    // An option that is not taken could send the delta elsewhere, or to stdout.
    const char *authorities = getenv("SSL_CERT_FILE");
    if (!easy || curl.set(easy, CURLOPT_URL, target->url) ||
        (*target->socket == '/' && curl.set(easy, CURLOPT_UNIX_SOCKET_PATH, target->socket)) ||
        (*target->socket == '@' && curl.set(easy, CURLOPT_ABSTRACT_UNIX_SOCKET, target->socket + 1)) ||
        (target->is_local && (curl.set(easy, CURLOPT_PROXY, "") || curl.set(easy, CURLOPT_NOPROXY, "*"))) ||
        (authorities && *authorities && curl.set(easy, CURLOPT_CAINFO, authorities)) ||
        // libcurl would send a request again, unasked, if a kept connection closed without an answer.
        (target->is_pyroscope && curl.set(easy, CURLOPT_FORBID_REUSE, 1L)) ||
        curl.set(easy, CURLOPT_NOSIGNAL, 1L) || curl.set(easy, CURLOPT_ERRORBUFFER, client->cause) ||
        curl.set(easy, CURLOPT_WRITEFUNCTION, keep_start_of_body) ||
        curl.set(easy, CURLOPT_WRITEDATA, client) ||
        curl.set(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS) ||
        curl.set(easy, CURLOPT_USERAGENT, "cuflame/" CUFLAME_VERSION)) {
        curl.easy_cleanup(easy);
        client->easy = NULL;
    }
    return client->easy != NULL;
}

struct http_client *http_client_new(const struct push_target *target) {
    struct http_client *client = calloc(1, sizeof *client);
    if (!client)
        return NULL;
    client->target = target;
    struct error ignored;
    client->thread = make_request(client) ? file_thread_new(&ignored) : NULL;
    if (client->thread)
        return client;
    curl.easy_cleanup(client->easy);
    free(client);
    return NULL;
}

static void disconnect(void *argument) {
    struct http_client *client = argument;
    curl.easy_cleanup(client->easy);
    if (client->multi)
        curl.multi_cleanup(client->multi);
}

void http_client_free(struct http_client *client) {
    if (!client)
        return;
    file_thread_begin(client->thread, disconnect, client);
    file_thread_free(client->thread);
    free(client);
}

// In slices, so that the deadline is noticed.
static CURLcode transfer(struct http_client *client, const _Atomic int64_t *deadline_ns) {
    client->multi = client->multi ? client->multi : curl.multi_init();
    if (!client->multi || curl.add(client->multi, client->easy) != CURLM_OK)
        return CURLE_OUT_OF_MEMORY;
    int running = 1;
    while (curl.perform(client->multi, &running) == CURLM_OK && running &&
           clock_ns(CLOCK_MONOTONIC) < atomic_load(deadline_ns)) {
        int ready = 0;
        curl.wait(client->multi, NULL, 0, WAIT_SLICE_MS, &ready);
        if (!ready) // it returns at once while it has no socket to wait for
            nanosleep(&(struct timespec){.tv_nsec = MILLISECOND}, NULL);
    }
    const CURLMsg *changed = curl.read_news(client->multi, &running);
    CURLcode code = changed && changed->msg == CURLMSG_DONE ? changed->data.result : CURLE_OPERATION_TIMEDOUT;
    curl.remove(client->multi, client->easy);
    return code;
}

static bool set_query(struct http_client *client, const char *query) {
    char *url;
    if (asprintf(&url, "%s?%s", client->target->url, query) < 0)
        return false;
    bool is_set = curl.set(client->easy, CURLOPT_URL, url) == CURLE_OK;
    free(url);
    return is_set;
}

// A refusal may list all of a request's labels before it gives the reason.
static void describe_answer(const char *body, struct http_reply *reply) {
    int length = (int)strcspn(body, "<\r\n"); // the first line, unless it is a web page
    int start = length <= SHOWN_START + SHOWN_END ? length : SHOWN_START;
    int end = start < length ? SHOWN_END : 0;
    (void)snprintf(reply->text, sizeof reply->text, "status %ld%s%.*s%s%.*s", reply->status,
                   length ? ": " : "", start, body, end ? "..." : "", end, body + length - end);
}

struct posting {
    struct http_client *client;
    const struct http_request *message;
    int64_t timeout_ns;
    const _Atomic int64_t *deadline_ns;
    struct http_reply *reply;
};

static void post(void *argument) {
    const struct posting *posting = argument;
    struct http_client *client = posting->client;
    const struct http_request *message = posting->message;
    struct http_reply *reply = posting->reply;
    if (message->query && !set_query(client, message->query)) {
        *reply = (struct http_reply){.text = "out of memory"};
        return;
    }
    char authorization[MAX_PUSH_TOKEN + 32];
    (void)snprintf(authorization, sizeof authorization, "Authorization: Bearer %s", client->target->token);
    char content_type[64];
    (void)snprintf(content_type, sizeof content_type, "Content-Type: %s", message->type);
    char tenant_id[MAX_PUSH_NAME + 32];
    (void)snprintf(tenant_id, sizeof tenant_id, "X-Scope-OrgID: %s", client->target->tenant);
    struct bytes body = message->body;
    // Without the empty Expect, curl asks before it sends a large body, and waits a second for the answer.
    struct curl_slist expect = {"Expect:", NULL};
    struct curl_slist tenant = {tenant_id, &expect};
    struct curl_slist type = {content_type, *client->target->tenant ? &tenant : &expect};
    struct curl_slist encoding = {"Content-Encoding: gzip", &type};
    struct curl_slist *plain = gzip_is_packed(body.data, body.size) ? &encoding : &type;
    struct curl_slist token = {authorization, plain};
    curl.set(client->easy, CURLOPT_HTTPHEADER, *client->target->token ? &token : plain);
    curl.set(client->easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.size);
    curl.set(client->easy, CURLOPT_POSTFIELDS, body.data);
    if (client->whole_body)
        curl.set(client->easy, CURLOPT_HTTPGET, 1L);
    curl.set(client->easy, CURLOPT_TIMEOUT_MS, (long)(posting->timeout_ns / MILLISECOND));
    *client->cause = *client->body = '\0';
    CURLcode code = transfer(client, posting->deadline_ns);
    curl.set(client->easy, CURLOPT_HTTPHEADER, NULL);

    curl_off_t sent = 0;
    curl.get(client->easy, CURLINFO_SIZE_UPLOAD_T, &sent);
    *reply = (struct http_reply){.timed_out = code == CURLE_OPERATION_TIMEDOUT, .was_sent = sent > 0};
    curl.get(client->easy, CURLINFO_RESPONSE_CODE, &reply->status);
    // A receiver may refuse a body before it has read it, and hang up.
    if (code != CURLE_OK && reply->status < 400)
        reply->status = 0;
    curl_off_t seconds = 0;
    if (reply->status && curl.get(client->easy, CURLINFO_RETRY_AFTER, &seconds) == CURLE_OK && seconds > 0)
        reply->retry_after_ns = (seconds < INT32_MAX ? seconds : INT32_MAX) * SECOND;
    bool has_cause = *client->cause && !*client->target->socket; // for a socket it would name port 80
    if (reply->status)
        describe_answer(client->body, reply);
    else
        (void)snprintf(reply->text, sizeof reply->text, "%s",
                       has_cause ? client->cause : curl.describe(code));
}

void http_client_post(struct http_client *client, const struct http_request *message, int64_t timeout_ns,
                      const _Atomic int64_t *deadline_ns, struct http_reply *reply) {
    struct posting posting = {client, message, timeout_ns, deadline_ns, reply};
    file_thread_begin(client->thread, post, &posting);
    file_thread_wait(client->thread);
}

void http_client_get(struct http_client *client, const char *query, int64_t timeout_ns, FILE *out,
                     struct http_reply *reply) {
    static const _Atomic int64_t never_ns = INT64_MAX;
    client->whole_body = out;
    http_client_post(client, &(struct http_request){(char *)query, "text/plain", {"", 0}}, timeout_ns,
                     &never_ns, reply);
    client->whole_body = NULL;
}

// Requests that the event loop hands to a thread, and gets back with their answers.
#pragma once

#include "base/error.h"
#include "base/gzip.h"

#include <pthread.h>
#include <stdint.h>

#define RETRY_AFTER_S "2"

enum { MAX_ANSWER_HEADERS = 4 };

struct http_answer {
    int status;
    const char *type;  // NULL without a body
    struct bytes body; // the job's own
    struct {
        const char *name;
        char value[400];
    } headers[MAX_ANSWER_HEADERS];
};

struct work_item {
    struct work_item *next;
    struct evhttp_request *request; // only the event loop may touch it
    struct bytes body;              // of a delta
    struct query *query;
    struct http_answer answer;
};

// A bounded queue. Any thread may call these.
struct work_queue {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct work_item *first, *last;
    size_t count, bytes, max_count, max_bytes;
    int bell; // an eventfd that is rung when it is no longer empty, or -1
    bool is_closed;
};

// Sets a status and one line of text.
void answer_with_text(struct http_answer *answer, int status, const char *text);
// For a failure that a sender or a reader should try again after.
void answer_busy(struct http_answer *answer, const char *text);
__attribute__((format(printf, 3, 4))) void answer_add_header(struct http_answer *answer, const char *name,
                                                             const char *format, ...);
void work_item_free(struct work_item *item);

void work_queue_init(struct work_queue *queue, size_t max_count, size_t max_bytes, int bell);
// False if it is full. An empty queue takes a job of any size.
bool work_queue_put(struct work_queue *queue, struct work_item *item);
// NULL if it is closed, or if it is empty and the caller does not wait.
struct work_item *work_queue_take(struct work_queue *queue, bool waits);
// Frees the jobs in it, and any that come later.
void work_queue_close(struct work_queue *queue);

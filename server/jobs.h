// Requests that the event loop hands to a thread, and gets back with their answers.
#pragma once

#include "error.h"
#include "gzip.h"

#include <pthread.h>
#include <stdint.h>

#define RETRY_AFTER_S "2"

enum { MAX_ANSWER_HEADERS = 4 };

struct answer {
    int status;
    const char *type;  // NULL without a body
    struct bytes body; // the job's own
    struct {
        const char *name;
        char value[400];
    } headers[MAX_ANSWER_HEADERS];
};

struct job {
    struct job *next;
    struct evhttp_request *request; // only the event loop may touch it
    struct bytes body;              // of a delta
    struct query *query;
    struct answer answer;
};

// A bounded queue. Any thread may call these.
struct jobs {
    pthread_mutex_t lock;
    pthread_cond_t news;
    struct job *first, *last;
    size_t count, bytes, max_count, max_bytes;
    int bell; // an eventfd that is rung when it is no longer empty, or -1
    bool is_closed;
};

// Sets a status and one line of text.
void answer_with_text(struct answer *answer, int status, const char *text);
// For a failure that a sender or a reader should try again after.
void answer_busy(struct answer *answer, const char *text);
__attribute__((format(printf, 3, 4))) void answer_add_header(struct answer *answer, const char *name,
                                                             const char *format, ...);
void job_free(struct job *job);

void jobs_init(struct jobs *jobs, size_t max_count, size_t max_bytes, int bell);
// False if it is full. An empty queue takes a job of any size.
bool jobs_put(struct jobs *jobs, struct job *job);
// NULL if it is closed, or if it is empty and the caller does not wait.
struct job *jobs_take(struct jobs *jobs, bool waits);
// Frees the jobs in it, and any that come later.
void jobs_close(struct jobs *jobs);

#include "jobs.h"

#include "query.h"
#include "text.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

void answer_with_text(struct answer *answer, int status, const char *text) {
    free(answer->body.data);
    *answer =
        (struct answer){.status = status, .type = "text/plain; charset=utf-8", .body = {strdup(text), 0}};
    if (answer->body.data) {
        answer->body.size = text_make_printable(answer->body.data);
        answer->body.data[answer->body.size++] = '\n';
    }
}

void answer_busy(struct answer *answer, const char *text) {
    answer_with_text(answer, 503, text);
    answer_add_header(answer, "Retry-After", RETRY_AFTER_S);
}

void answer_add_header(struct answer *answer, const char *name, const char *format, ...) {
    size_t at = 0;
    while (at < MAX_ANSWER_HEADERS - 1 && answer->headers[at].name)
        at++;
    answer->headers[at].name = name;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(answer->headers[at].value, sizeof answer->headers[at].value, format, arguments);
    va_end(arguments);
}

void job_free(struct job *job) {
    free(job->body.data);
    free(job->answer.body.data);
    query_free(job->query);
    free(job);
}

void jobs_init(struct jobs *jobs, size_t max_count, size_t max_bytes, int bell) {
    *jobs = (struct jobs){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .max_count = max_count,
                          .max_bytes = max_bytes, .bell = bell};
}

bool jobs_put(struct jobs *jobs, struct job *job) {
    pthread_mutex_lock(&jobs->lock);
    bool fits =
        !jobs->count || (jobs->count < jobs->max_count && jobs->bytes + job->body.size <= jobs->max_bytes);
    if (jobs->is_closed) {
        job_free(job);
    } else if (fits) {
        job->next = NULL;
        *(jobs->first ? &jobs->last->next : &jobs->first) = job;
        jobs->last = job;
        jobs->count++;
        jobs->bytes += job->body.size;
        pthread_cond_signal(&jobs->news);
        if (jobs->bell >= 0 && jobs->count == 1)
            (void)eventfd_write(jobs->bell, 1);
    }
    pthread_mutex_unlock(&jobs->lock);
    return fits;
}

static struct job *take_first(struct jobs *jobs) {
    struct job *job = jobs->first;
    if (job) {
        jobs->first = job->next;
        jobs->count--;
        jobs->bytes -= job->body.size;
    }
    return job;
}

struct job *jobs_take(struct jobs *jobs, bool waits) {
    pthread_mutex_lock(&jobs->lock);
    while (waits && !jobs->first && !jobs->is_closed)
        pthread_cond_wait(&jobs->news, &jobs->lock);
    struct job *job = take_first(jobs);
    pthread_mutex_unlock(&jobs->lock);
    return job;
}

void jobs_close(struct jobs *jobs) {
    pthread_mutex_lock(&jobs->lock);
    jobs->is_closed = true;
    for (struct job *job; (job = take_first(jobs));)
        job_free(job);
    pthread_cond_broadcast(&jobs->news);
    pthread_mutex_unlock(&jobs->lock);
}

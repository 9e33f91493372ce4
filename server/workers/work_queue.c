#include "server/workers/work_queue.h"

#include "base/text.h"
#include "server/workers/query.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

void answer_with_text(struct http_answer *answer, int status, const char *text) {
    free(answer->body.data);
    *answer = (struct http_answer){
        .status = status, .type = "text/plain; charset=utf-8", .body = {strdup(text), 0}};
    if (answer->body.data) {
        answer->body.size = text_make_printable(answer->body.data);
        answer->body.data[answer->body.size++] = '\n';
    }
}

void answer_busy(struct http_answer *answer, const char *text) {
    answer_with_text(answer, 503, text);
    answer_add_header(answer, "Retry-After", RETRY_AFTER_S);
}

void answer_add_header(struct http_answer *answer, const char *name, const char *format, ...) {
    size_t at = 0;
    while (at < MAX_ANSWER_HEADERS - 1 && answer->headers[at].name)
        at++;
    answer->headers[at].name = name;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(answer->headers[at].value, sizeof answer->headers[at].value, format, arguments);
    va_end(arguments);
}

void work_item_free(struct work_item *item) {
    free(item->body.data);
    free(item->answer.body.data);
    query_free(item->query);
    free(item);
}

void work_queue_init(struct work_queue *queue, size_t max_count, size_t max_bytes, int bell) {
    *queue = (struct work_queue){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .max_count = max_count,
                                 .max_bytes = max_bytes, .bell = bell};
}

bool work_queue_put(struct work_queue *queue, struct work_item *item) {
    pthread_mutex_lock(&queue->lock);
    bool fits = !queue->count ||
                (queue->count < queue->max_count && queue->bytes + item->body.size <= queue->max_bytes);
    if (queue->is_closed) {
        work_item_free(item);
    } else if (fits) {
        item->next = NULL;
        *(queue->first ? &queue->last->next : &queue->first) = item;
        queue->last = item;
        queue->count++;
        queue->bytes += item->body.size;
        pthread_cond_signal(&queue->changed);
        if (queue->bell >= 0 && queue->count == 1)
            (void)eventfd_write(queue->bell, 1);
    }
    pthread_mutex_unlock(&queue->lock);
    return fits;
}

static struct work_item *take_first(struct work_queue *queue) {
    struct work_item *item = queue->first;
    if (item) {
        queue->first = item->next;
        queue->count--;
        queue->bytes -= item->body.size;
    }
    return item;
}

struct work_item *work_queue_take(struct work_queue *queue, bool waits) {
    pthread_mutex_lock(&queue->lock);
    while (waits && !queue->first && !queue->is_closed)
        pthread_cond_wait(&queue->changed, &queue->lock);
    struct work_item *item = take_first(queue);
    pthread_mutex_unlock(&queue->lock);
    return item;
}

void work_queue_close(struct work_queue *queue) {
    pthread_mutex_lock(&queue->lock);
    queue->is_closed = true;
    for (struct work_item *item; (item = take_first(queue));)
        work_item_free(item);
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
}

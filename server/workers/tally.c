#include "server/workers/tally.h"

#include <errno.h>

enum { MAX_ROWS = 8192, MAX_TEXT_BYTES = 1 << 20, NAMELESS = 0 };

static const char *own(struct tally *tally, const char *text) {
    return string_table_text(&tally->strings, string_table_intern(&tally->strings, text ? text : ""));
}

static uint32_t row_for(struct tally *tally, const char *host, const char *gpu) {
    const char *key[] = {own(tally, host), own(tally, gpu)};
    return key[0] && key[1] ? table_intern(&tally->rows, (const void *)key) : NO_ID;
}

int tally_init(struct tally *tally) {
    *tally = (struct tally){.lock = PTHREAD_MUTEX_INITIALIZER, .losses = profile_new(NULL)};
    string_table_init(&tally->strings, MAX_TEXT_BYTES);
    table_init(&tally->rows, offsetof(struct tally_row, values), sizeof(struct tally_row), MAX_ROWS);
    return tally->losses && row_for(tally, NULL, NULL) == NAMELESS ? 0 : -ENOMEM;
}

void tally_free(struct tally *tally) {
    string_table_clear(&tally->strings);
    table_clear(&tally->rows);
    profile_free(tally->losses);
}

void tally_add(struct tally *tally, const struct profile *delta) {
    pthread_mutex_lock(&tally->lock);
    uint32_t labels = NO_ID;
    uint32_t id = NO_ID;
    for (uint32_t at = 0, count = profile_sizes(delta).samples; at < count; at++) {
        const struct sample *sample = profile_sample(delta, at);
        if (sample->labels != labels) {
            labels = sample->labels;
            id = row_for(tally, profile_label_value(delta, labels, "host"),
                         profile_label_value(delta, labels, "gpu"));
        }
        struct tally_row *row = table_row(&tally->rows, id == NO_ID ? NAMELESS : id);
        for (enum metric metric = 0; metric < DENSE_METRICS; metric++)
            row->values[metric] += (double)sample->values[metric];
    }
    (void)profile_merge_losses(tally->losses, delta);
    pthread_mutex_unlock(&tally->lock);
}

// What a profile lacks, in sentences for a person.
#pragma once

#include "exporters/report/text_table.h"

#include "stackmerge/model/profile.h"

enum { MAX_LISTED_PROCESSES = 4, MAX_LOSS_SENTENCES = MAX_MEASURES + MAX_LISTED_PROCESSES + 5 };

struct loss_sentences {
    size_t count;
    struct loss_sentence {
        char text[400];
        bool explains; // it adds to those before it, and is no warning of its own
    } sentences[MAX_LOSS_SENTENCES];
};

void losses_describe(struct loss_sentences *losses, const struct profile *profile);
// Prints nothing if there are none. `about` is NULL, or says which of several profiles it is.
void losses_print(const struct terminal *terminal, const struct profile *profile, const char *about,
                  bool empty_line_first);

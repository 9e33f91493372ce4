// cuflame-dwarf turns addresses into source lines for the collector, which starts it. As a process of its own
// it can map gigabytes, take seconds, or crash on a damaged file, and the job is none the worse.
#include "dwarf/debug_info.h"
#include "dwarf/frames.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MAX_SECONDS_AN_ANSWER = 120 };

struct library {
    struct library *next;
    struct debug_file file;
    struct debug_info *info;
    enum dwarf_status status;
};

static const struct library *library_for(const struct debug_file *file) {
    static struct library *libraries;
    for (struct library *each = libraries; each; each = each->next)
        if (memcmp(&each->file, file, sizeof *file) == 0)
            return each;
    struct library *library = malloc(sizeof *library);
    if (!library)
        exit(EXIT_FAILURE);
    *library = (struct library){libraries, .file = *file};
    library->status = debug_info_open(file, &library->info);
    return libraries = library;
}

// If memory runs out, the kernel shall end this process and not the job. Its core would be left among the
// job's files.
static void stand_back(void) {
    FILE *score = fopen("/proc/self/oom_score_adj", "we");
    if (score) {
        (void)fputs("1000", score);
        (void)fclose(score);
    }
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
}

int main(void) {
    static struct dwarf_question question;
    static struct dwarf_answer answer;
    stand_back();
    while (recv(STDIN_FILENO, &question, sizeof question, 0) == sizeof question) {
        alarm(MAX_SECONDS_AN_ANSWER);
        const struct library *library = library_for(&question.file);
        answer.status = library->status;
        answer.count = 0;
        size_t text_size = library->info ? frames_at(library->info, question.address, &answer) : 0;
        alarm(0);
        if (send(STDIN_FILENO, &answer, offsetof(struct dwarf_answer, text) + text_size, MSG_NOSIGNAL) < 0)
            return EXIT_FAILURE;
    }
    return 0;
}

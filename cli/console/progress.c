#include "cli/console/progress.h"

#include "base/clock.h"
#include "cli/console/terminal.h"

#include <string.h>
#include <unistd.h>

#define PERIOD_NS (100 * MILLISECOND)

static int64_t next_ns;
static int shown_width;

void progress_show(const char *doing, size_t number, size_t total) {
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (now_ns < next_ns)
        return;
    bool is_first = !next_ns;
    next_ns = now_ns + PERIOD_NS;
    if (is_first || total < 2 || !isatty(STDERR_FILENO))
        return;
    char line[160];
    (void)snprintf(line, sizeof line, "cuflame: %s %s of %s", doing, text_of_count((int64_t)number).text,
                   text_of_count((int64_t)total).text);
    int room = (int)terminal_of(stderr).width - 1; // a line that wraps cannot be taken back
    shown_width = fprintf(stderr, "\r%-*.*s", shown_width, room, line) - 1;
}

void progress_clear(void) {
    if (shown_width > 0)
        (void)fprintf(stderr, "\r%*s\r", shown_width, "");
    shown_width = 0;
}

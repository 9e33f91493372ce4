#include "cli/console/terminal.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { MIN_WIDTH = 20, WIDTH_IN_FILES = 160 };

struct terminal terminal_of(FILE *out) {
    const char *columns = getenv("COLUMNS");
    long width = columns ? strtol(columns, NULL, 10) : 0;
    struct winsize size = {0};
    if (width <= 0)
        width = ioctl(fileno(out), TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : WIDTH_IN_FILES;
    const char *no_colour = getenv("NO_COLOR");
    const char *kind = getenv("TERM");
    bool colour = isatty(fileno(out)) && !(no_colour && *no_colour) && !(kind && strcmp(kind, "dumb") == 0);
    return (struct terminal){out, width < MIN_WIDTH ? MIN_WIDTH : (size_t)width, colour};
}

int terminal_finish(int status) {
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    error_print("cannot write the output: %m");
    return EXIT_TROUBLE;
}

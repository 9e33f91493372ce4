#include "base/error.h"

#include "base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int error_set(struct error *error, int code, const char *format, ...) {
    char text[sizeof error->text]; // the old text may be among the arguments
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(error->text, text, strlen(text) + 1);
    return code;
}

int error_from_code(struct error *error, int code) {
    if (code == -ELOOP)
        return error_set(error, code,
                         "a pattern is too large or too slow as a regular expression; simplify it");
    if (code == -EOVERFLOW)
        return error_set(error, code, "the values add up to more than 2^63");
    return code < 0 ? error_set(error, code, "out of memory") : code;
}

void error_print(const char *format, ...) {
    char line[2048] = "cuflame: ";
    size_t length = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line + length, sizeof line - length - 1, format, arguments);
    va_end(arguments);
    length = text_make_printable(line);
    line[length++] = '\n';
    while (write(STDERR_FILENO, line, length) < 0 && errno == EINTR)
        continue;
}

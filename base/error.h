// Why something failed, in one line for a person.
#pragma once

struct error {
    char text[1024];
};

// Sets the text and returns `code`, a negative errno.
__attribute__((format(printf, 3, 4))) int error_set(struct error *error, int code, const char *format, ...);
// For the codes that stackmerge returns without a text. Returns `code`, and sets the text if that is
// negative.
int error_from_code(struct error *error, int code);
// Writes "cuflame: TEXT" to stderr as one line in one write, with control characters made harmless.
__attribute__((format(printf, 1, 2))) void error_print(const char *format, ...);

#include "exporters/report/code_text.h"

#include "base/prefix.h"
#include "base/utf8.h"
#include "exporters/report/python_text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_MARK = 20, MAX_NESTING = 64 };

static const struct syntax {
    const char *comment, *block_start, *block_end, *quotes;
    bool has_escapes;
} syntaxes[LANGUAGES] = {[LANGUAGE_C] = {"//", "/*", "*/", "\"'", true},
                         [LANGUAGE_FORTRAN] = {"!", .quotes = "\"'"},
                         [LANGUAGE_FIXED_FORTRAN] = {"!", .quotes = "\"'"},
                         [LANGUAGE_JULIA] = {"#", "#=", "=#", "\"'`", true}};

struct scanner {
    const char *start, *in;
    char *out;
    enum language language;
};

static bool is_word(char letter) {
    return isalnum((unsigned char)letter) || letter == '_' || (unsigned char)letter > 0x7f;
}

// Passes over a character, and keeps it only if it ends a line.
static void pass(struct scanner *scanner) {
    if (*scanner->in == '\n' || (*scanner->in == '\r' && scanner->in[1] != '\n'))
        *scanner->out++ = '\n';
    scanner->in += *scanner->in != '\0';
}

static void pass_block_comment(struct scanner *scanner, const struct syntax *syntax) {
    scanner->in += strlen(syntax->block_start);
    for (size_t depth = 1; depth && *scanner->in;) {
        bool opens = scanner->language == LANGUAGE_JULIA && starts_with(scanner->in, syntax->block_start);
        bool closes = starts_with(scanner->in, syntax->block_end);
        depth = depth + opens - closes;
        scanner->in += opens || closes;
        pass(scanner);
    }
}

// A single quote also separates the digits of a number in C++, and transposes in Julia.
static bool opens_string(const struct scanner *scanner) {
    const char *in = scanner->in;
    if (!strchr(syntaxes[scanner->language].quotes, *in))
        return false;
    if (*in != '\'' || in == scanner->start)
        return true;
    if (scanner->language == LANGUAGE_JULIA)
        return !is_word(in[-1]) && !strchr(")]}'.", in[-1]);
    while (in > scanner->start && (is_word(in[-1]) || in[-1] == '\''))
        in--;
    return scanner->language != LANGUAGE_C || !isdigit((unsigned char)*in);
}

// NOLINTBEGIN(misc-no-recursion): as deep as MAX_NESTING
static void pass_string(struct scanner *scanner, int depth);

// In Julia, "$(...)" holds code, and so perhaps more strings.
static void pass_interpolation(struct scanner *scanner, int depth) {
    scanner->in += strlen("$(");
    for (size_t open = 1; open && *scanner->in;) {
        open = open + (*scanner->in == '(') - (*scanner->in == ')');
        if (opens_string(scanner) && depth < MAX_NESTING)
            pass_string(scanner, depth + 1);
        else
            pass(scanner);
    }
}

static void pass_string(struct scanner *scanner, int depth) {
    const char *in = scanner->in;
    bool is_julia = scanner->language == LANGUAGE_JULIA;
    bool has_prefix = in > scanner->start && is_word(in[-1]);
    bool is_raw = scanner->language == LANGUAGE_C && has_prefix && *in == '"' && in[-1] == 'R';
    char mark[MAX_MARK] = "";
    if (is_raw)
        (void)snprintf(mark, sizeof mark, ")%.*s\"", (int)strcspn(in + 1, "(\r\n"), in + 1);
    else
        memcpy(mark, in, is_julia && *in != '\'' && in[1] == *in && in[2] == *in ? 3 : 1);
    scanner->in += is_raw ? 1 : strlen(mark);
    while (*scanner->in && !starts_with(scanner->in, mark)) {
        // One that is left open is an apostrophe in what the preprocessor skips.
        if (*scanner->in == '\n' && *in == '\'' && scanner->language == LANGUAGE_C)
            return;
        if (*scanner->in == '\\' && syntaxes[scanner->language].has_escapes && !is_raw)
            scanner->in++;
        else if (is_julia && !has_prefix && starts_with(scanner->in, "$(")) {
            pass_interpolation(scanner, depth);
            continue;
        }
        pass(scanner);
    }
    scanner->in += *scanner->in ? strlen(mark) : 0;
}
// NOLINTEND(misc-no-recursion)

static bool opens_comment(const struct scanner *scanner) {
    const char *in = scanner->in;
    bool begins_line = in == scanner->start || in[-1] == '\n';
    return starts_with(in, syntaxes[scanner->language].comment) ||
           (scanner->language == LANGUAGE_FIXED_FORTRAN && begins_line && strchr("cC*", *in));
}

char *code_text_without_strings(const char *code, enum language language) {
    if (language == LANGUAGE_PYTHON)
        return python_text_without_strings(code);
    code += starts_with(code, UTF8_MARK) ? strlen(UTF8_MARK) : 0;
    const struct syntax *syntax = &syntaxes[language];
    char *copy = calloc(sizeof "\"...\"" * strlen(code) + 1, 1);
    struct scanner scanner = {code, code, copy, language};
    while (copy && *scanner.in) {
        char letter = *scanner.in;
        if (syntax->block_start && starts_with(scanner.in, syntax->block_start)) {
            pass_block_comment(&scanner, syntax);
        } else if (opens_comment(&scanner)) {
            scanner.in += strcspn(scanner.in, "\r\n");
        } else if (opens_string(&scanner)) {
            scanner.out = stpcpy(scanner.out, (char[]){letter, '.', '.', '.', letter, '\0'});
            pass_string(&scanner, 0);
        } else if (letter == '\r') {
            pass(&scanner);
        } else {
            *scanner.out++ = *scanner.in++;
        }
    }
    return copy;
}

#include "exporters/report/python_text.h"

#include "base/prefix.h"
#include "base/utf8.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

// As in CPython: fields of f-strings within each other.
enum { MAX_NESTING = 150 };

struct quote {
    char mark[4];
    bool has_fields;
    size_t braces; // that are open within it
};

struct scanner {
    const char *start, *in;
    char *out;
    struct quote open[MAX_NESTING];
    size_t depth;
};

static bool has_fields(const struct scanner *scanner) {
    const char *prefix = scanner->in;
    while (prefix > scanner->start && isalnum((unsigned char)prefix[-1]))
        prefix--;
    size_t length = (size_t)(scanner->in - prefix);
    return length && length <= 2 && strspn(prefix, "rRfFtT") == length && strspn(prefix, "rR") < length;
}

static void open_string(struct scanner *scanner) {
    const char *in = scanner->in;
    struct quote quote = {.has_fields = has_fields(scanner)};
    memcpy(quote.mark, in, in[1] == *in && in[2] == *in ? 3 : 1);
    scanner->in += strlen(quote.mark);
    if (!scanner->depth)
        scanner->out =
            stpcpy(stpcpy(scanner->out, quote.mark), starts_with(scanner->in, quote.mark) ? "" : "...");
    scanner->open[scanner->depth++] = quote;
}

static void scan_string(struct scanner *scanner, struct quote *quote) {
    const char *in = scanner->in++;
    if (starts_with(in, quote->mark)) {
        scanner->in = in + strlen(quote->mark);
        scanner->out = --scanner->depth ? scanner->out : stpcpy(scanner->out, quote->mark);
    } else if (*in == '\\') {
        scanner->in += in[1] && !strchr("\r\n{", in[1]);
    } else if (*in == '{' && quote->has_fields) {
        scanner->in += in[1] == '{';
        quote->braces = in[1] != '{';
    }
}

char *python_text_without_strings(const char *code) {
    code += starts_with(code, UTF8_MARK) ? strlen(UTF8_MARK) : 0;
    char *copy = calloc(4 * strlen(code) + 1, 1);
    struct scanner scanner = {code, code, .out = copy};
    while (copy && *scanner.in && scanner.depth < MAX_NESTING) {
        const char *in = scanner.in;
        struct quote *quote = scanner.depth ? &scanner.open[scanner.depth - 1] : NULL;
        if (*in == '\r' || *in == '\n') {
            scanner.in += 1 + starts_with(in, "\r\n");
            *scanner.out++ = '\n';
        } else if (quote && !quote->braces) {
            scan_string(&scanner, quote);
        } else if (*in == '"' || *in == '\'') {
            // A quote may also be the fill character of a format.
            if (quote && in[-1] == ':' && in[1] && strchr("<>^=", in[1]))
                scanner.in++;
            else
                open_string(&scanner);
        } else if (quote) {
            quote->braces += (size_t)((*in == '{') - (*in == '}'));
            scanner.in++;
        } else if (*in == '#') {
            scanner.in += strcspn(in, "\r\n");
        } else {
            *scanner.out++ = *scanner.in++;
        }
    }
    return copy;
}

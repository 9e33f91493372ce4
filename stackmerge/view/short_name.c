#include "stackmerge/view/short_name.h"

#include "base/prefix.h"

#include <stdbool.h>
#include <string.h>

#define ANONYMOUS "(anonymous namespace)::"
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

// The length of "operator<<", "operator()" or "operator new" at `text`, whose signs open no bracket; else 0.
static size_t operator_length(const char *text) {
    if (!starts_with(text, "operator") || strspn(text, WORD_CHARACTERS) != strlen("operator"))
        return 0;
    const char *signs = text + strlen("operator");
    size_t length = starts_with(signs, "()") ? 2 : strspn(signs, "<>=!+-*/%&|^~[]");
    return strlen("operator") + (length ? length : *signs == ' ');
}

// Past the bracket that closes the one at `text`. NULL if none does.
static const char *skip_brackets(const char *text) {
    size_t angles = 0;
    size_t rounds = 0; // within these, < and > may be comparisons
    for (; *text; text++) {
        if (*text == '(' || *text == '{')
            rounds++;
        else if ((*text == ')' || *text == '}') && rounds)
            rounds--;
        else if (*text == '<' && !rounds)
            angles++;
        else if (*text == '>' && !rounds && angles)
            angles--;
        if (!angles && !rounds)
            return text + 1;
    }
    return NULL;
}

void short_name(const char *name, char *out) {
    char *end = out;
    const char *at = strpbrk(name, "<(") || strstr(name, "[abi:") ? name : NULL;
    while (at && *at) {
        size_t kept = operator_length(at);
        if (kept) {
            end = mempcpy(end, at, kept);
            at += kept;
        } else if (starts_with(at, ANONYMOUS)) {
            at += strlen(ANONYMOUS);
        } else if (starts_with(at, "[abi:") && strchr(at, ']')) {
            at = strchr(at, ']') + 1;
        } else if (starts_with(at, "{lambda")) {
            at = skip_brackets(at);
            end = at ? stpcpy(end, "lambda") : end;
        } else if (*at == '<' || *at == '(') {
            at = skip_brackets(at);
        } else if (*at != ' ') {
            *end++ = *at++;
        } else if (starts_with(at, " const") && strspn(at + 1, WORD_CHARACTERS) == strlen("const")) {
            at += strlen(" const");
        } else if (at[1] == '[') { // " [clone .cold]"
            break;
        } else if (*++at != '<') { // what came before was the return type
            end = out;
        }
    }
    *end = '\0';
    if (!at || end == out)
        memcpy(out, name, strlen(name) + 1);
}

static bool has(const char *word, size_t length, const char *part) {
    return memmem(word, length, part, strlen(part)) != NULL;
}

size_t short_name_functor(const char *name, const char **functor) {
    // Wrappers that hold the real functor as an argument of their own.
    static const char *const wrappers[] = {"gpu_kernel",   "UnaryFunctor",       "BinaryFunctor", "ReduceOp",
                                           "func_wrapper", "TensorListMetadata", "launch_"};
    static const char *const signs[] = {"Functor", "functor", "_kernel", "Kernel", "Ops"};
    const char *at = strstr(name, "at::native::") ? strchr(name, '<') : NULL;
    const char *end = at ? skip_brackets(at) : NULL;
    for (size_t length = 1; end && at < end; at += length ? length : 1) {
        length = strspn(at, WORD_CHARACTERS);
        bool telling = false;
        for (size_t i = 0; i < sizeof signs / sizeof *signs; i++)
            telling = telling || has(at, length, signs[i]);
        for (size_t i = 0; i < sizeof wrappers / sizeof *wrappers; i++)
            telling = telling && !has(at, length, wrappers[i]);
        if (telling) {
            *functor = at;
            return length;
        }
    }
    return 0;
}

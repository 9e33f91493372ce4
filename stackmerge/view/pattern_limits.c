#include "stackmerge/view/pattern_limits.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
    MAX_DEPTH = 32,
    // glibc writes each repeat out. Its work then grows with the characters, and with up to the cube of the
    // operators.
    MAX_SIZE = 16000,
    OPERATOR_SIZE = 32,
    // It follows each way from one character to the next on its own, and an anchor doubles them.
    MAX_WAYS = 64,
    ANCHOR_WAYS = 2,
    LOOP_ROUNDS = 4, // so many that no loop may have two ways through it, which costs far more
    ENDLESS = -1
};

// An atom or a group, with its repeats. A "way" passes no character.
struct piece {
    int64_t size;
    int64_t ways_in;      // to its start
    int64_t ways_through; // from its start to its end
    int64_t ways_out;     // to its end, from wherever
};

struct group {
    struct piece whole;   // of the alternatives that have ended
    int64_t ways_through; // of the present alternative, up to `last`
    struct piece last;
};

struct repeat {
    int64_t least, most;
};

static int64_t larger(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static void append(struct group *group, struct piece piece) {
    group->whole.size += group->last.size;
    group->ways_through *= group->last.ways_through;
    piece.ways_in = group->last.ways_out;
    piece.ways_out = larger(piece.ways_out, piece.ways_in * piece.ways_through);
    group->last = piece;
}

static void begin_alternative(struct group *group) {
    group->ways_through = 1;
    group->last = (struct piece){OPERATOR_SIZE, group->whole.ways_in, 1, group->whole.ways_in};
}

static void end_alternative(struct group *group) {
    group->whole.size += group->last.size;
    group->whole.ways_through += group->ways_through * group->last.ways_through;
    group->whole.ways_out = larger(group->whole.ways_out, group->last.ways_out);
}

static void apply_repeat(struct piece *piece, struct repeat repeat) {
    int64_t optional = repeat.most == ENDLESS ? 1 : larger(repeat.most - repeat.least, 0);
    piece->size = piece->size * larger(repeat.least + optional, 1) + optional * OPERATOR_SIZE;
    int64_t rounds = repeat.least + (repeat.most == ENDLESS ? LOOP_ROUNDS : optional);
    int64_t ways = 1;
    for (int64_t i = 0; i < rounds && ways <= MAX_WAYS; i++)
        ways *= piece->ways_through + (i >= repeat.least);
    piece->ways_through = ways;
    piece->ways_out = larger(piece->ways_out, piece->ways_in * ways);
}

// Returns its last character, or NULL if none is there. Between braces, glibc overlooks backslashes.
static const char *read_repeat(const char *at, struct repeat *repeat) {
    *repeat = (struct repeat){*at == '+', *at == '?' ? 1 : ENDLESS};
    if (*at != '{')
        return *at == '*' ? at + strspn(at + 1, "*") : strchr("+?", *at) ? at : NULL;
    int64_t *number = &repeat->least;
    for (at++; *at && strchr("0123456789,\\", *at); at++) {
        if (*at == ',')
            number = &repeat->most;
        else if (*at != '\\' && *number <= MAX_SIZE)
            *number = larger(*number, 0) * 10 + (*at - '0');
    }
    if (number == &repeat->least)
        repeat->most = repeat->least;
    return *at == '}' ? at : NULL;
}

// Returns the last character of the atom that begins there.
static const char *end_of_atom(const char *at) {
    if (*at != '[')
        return at + (*at == '\\' && at[1]);
    at += at[1] == '^';
    at += at[1] == ']';
    while (at[1]) {
        if (*++at == ']')
            break;
        const char *end =
            *at == '[' && at[1] && strchr(":.=", at[1]) ? strstr(at + 2, (char[]){at[1], ']', 0}) : NULL;
        at = end ? end + 1 : at;
    }
    return at;
}

static bool is_anchor(const char *at) {
    return *at == '^' || *at == '$' || (*at == '\\' && at[1] && strchr("bB<>`'", at[1]));
}

static const char *check_so_far(const struct group *outermost, const struct group *innermost) {
    int64_t size = 0;
    for (const struct group *group = outermost; group <= innermost; group++)
        size += group->whole.size + group->last.size;
    if (size > MAX_SIZE)
        return "is too long: with its repeats written out, it may have about 500 operators or 16,000 "
               "characters";
    return innermost->last.ways_out > MAX_WAYS ? "has too many anchors or empty matches in a row" : NULL;
}

const char *pattern_limits_check(const char *text) {
    struct group groups[MAX_DEPTH + 1] = {{.whole.ways_in = 1}};
    struct group *group = groups;
    begin_alternative(group);
    const char *fault = NULL;
    for (const char *at = text; *at && !fault; at++) {
        struct repeat repeat;
        const char *end = read_repeat(at, &repeat);
        if (end) {
            apply_repeat(&group->last, repeat);
            at = end;
        } else if (*at == '|') {
            end_alternative(group);
            begin_alternative(group);
        } else if (*at == '(') {
            if (group++ == groups + MAX_DEPTH)
                return "has groups over 32 deep";
            *group = (struct group){.whole.ways_in = group[-1].last.ways_out};
            begin_alternative(group);
        } else if (*at == ')' && group > groups) {
            end_alternative(group--);
            append(group, group[1].whole);
        } else if (*at == '\\' && at[1] >= '1' && at[1] <= '9' && memchr(text, ')', (size_t)(at - text))) {
            return "has a back-reference, which extended regular expressions do not";
        } else {
            append(group, is_anchor(at) ? (struct piece){.size = OPERATOR_SIZE, .ways_through = ANCHOR_WAYS}
                                        : (struct piece){.size = 1, .ways_out = 1});
            at = end_of_atom(at);
        }
        fault = check_so_far(groups, group);
    }
    return fault;
}

#include "stackmerge/view/kernel_name.h"

#include "base/hash.h"
#include "stackmerge/rules/framework.h"
#include "stackmerge/rules/kernel_traits.h"
#include "stackmerge/view/short_name.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

#define NAMES_A_TYPE "*f[136][246]*"
#define CUT "*" // for the words that are left out

// A kernel that is itself a template has hundreds of arguments, so a hash stands for those.
static int unwrap(char **text, const char *name) {
    const char *inner = strchr(name, '<') + 1;
    int length = (int)strcspn(inner, "<>,");
    const char *scope = memrchr(inner, ':', (size_t)length);
    const char *last = scope ? scope + 1 : inner;
    length -= (int)(last - inner);
    if (last[length] == '>')
        return asprintf(text, "%.*s", length, last);
    enum number_type type = kernel_argument_type(name);
    return asprintf(text, "%.*s<%s%s#%06x>", length, last, type ? number_type_infos[type].name : "",
                    type ? ", " : "", (unsigned)(hash_bytes(0, name, strlen(name)) & 0xffffff));
}

char *kernel_name_new(const struct frame *frame, const char *short_name) {
    const char *functor = NULL;
    size_t functor_length = short_name_functor(frame->name, &functor);
    enum number_type type =
        kernel_traits(frame) & KERNEL_MULTIPLIES ? kernel_argument_type(frame->name) : TYPE_OTHER;
    char *text;
    int length;
    if (strchr(frame->name, '<') && rule_matches(KERNEL_WRAPPERS, short_name))
        length = unwrap(&text, frame->name);
    else if (functor_length)
        length = asprintf(&text, "%s<%.*s>", short_name, (int)functor_length, functor);
    else if (type && fnmatch(NAMES_A_TYPE, short_name, 0) != 0)
        length = asprintf(&text, "%s<%s>", short_name, number_type_infos[type].name);
    else
        length = asprintf(&text, "%s", short_name);
    return length < 0 ? NULL : text;
}

// Words go in this order.
enum worth { BOILERPLATE, TELLS_APART, ESSENTIAL, DROPPED };

static enum worth worth_of(const char *word, bool *has_type) {
    static const char *const essential[] = {"*gem[mv]*", "*prop",        "?grad", "sdpa",     "flash",
                                            "*tf32*",    "*e[45]m[23]*", "*i8*",  "align*",   "simt",
                                            "ffma",      "tensorop",     "*<*",   "[nt][nt]", "[NT][NT][NT]"};
    for (size_t i = 0; i < sizeof essential / sizeof *essential; i++)
        if (fnmatch(essential[i], word, 0) == 0)
            return ESSENTIAL;
    if (fnmatch(NAMES_A_TYPE, word, 0) == 0) { // the operands' comes first
        bool is_first = !*has_type;
        *has_type = true;
        return is_first ? ESSENTIAL : BOILERPLATE;
    }
    return fnmatch("?(tilesize)[0-9]*x[0-9]*", word, FNM_EXTMATCH) == 0 ? TELLS_APART : BOILERPLATE;
}

// Each run of words that is left out becomes one mark.
static void join_words(char *name, char *const *words, const enum worth *worths, size_t count) {
    for (size_t i = 0; i < count; i++) {
        bool follows_word = i && worths[i - 1] != DROPPED;
        name = stpcpy(name, !follows_word ? "" : worths[i] == DROPPED ? CUT : "_");
        name = stpcpy(name, worths[i] == DROPPED ? "" : words[i]);
    }
}

void kernel_name_fit(char *name, size_t width) {
    enum { MAX_WORDS = 64 };
    char *copy = kernel_traits(&(struct frame){name, "", .kind = FRAME_KERNEL}) & KERNEL_MULTIPLIES
                     ? strdup(name)
                     : NULL;
    char *words[MAX_WORDS];
    enum worth worths[MAX_WORDS];
    size_t count = 0;
    bool has_type = false;
    char *rest = copy;
    for (; rest && count < MAX_WORDS; count++) {
        words[count] = strsep(&rest, "_");
        worths[count] = count ? worth_of(words[count], &has_type) : ESSENTIAL;
    }
    for (enum worth worth = BOILERPLATE; worth < ESSENTIAL && !rest; worth++) {
        for (size_t i = count; i-- && strlen(name) > width;) {
            worths[i] = worths[i] == worth ? DROPPED : worths[i];
            join_words(name, words, worths, count);
        }
    }
    free(copy);
}

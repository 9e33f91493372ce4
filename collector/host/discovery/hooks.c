#include "collector/host/discovery/hooks.h"

#include "base/parse.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATORS ", \t\r\n"

static const char *const names[HOOKS] = {"python",    "torch", "autograd", "modules", "inductor",
                                         "operators", "blas",  "pools",    "nvtx",    "mpi",
                                         "profilers", "exit",  "sampler",  "julia",   "dwarf"};
static _Atomic unsigned on;

// Sets a bit for each that is allowed. Of two words for one hook, the later holds.
static int read_variable(unsigned *allowed, struct error *error) {
    int result = 0;
    *allowed = (1U << HOOKS) - 1;
    for (const char *at = getenv(ENV_HOOKS); at && *(at += strspn(at, SEPARATORS));
         at += strcspn(at, SEPARATORS)) {
        bool is_off = *at == '-';
        at += *at == '-' || *at == '+';
        char word[32];
        (void)snprintf(word, sizeof word, "%.*s", (int)strcspn(at, SEPARATORS), at);
        int hook = parse_choice("hook", word, names, HOOKS, error);
        if (hook < 0)
            result = error_set(error, hook, ENV_HOOKS ": %s", error->text);
        else
            *allowed = is_off ? *allowed & ~(1U << hook) : *allowed | 1U << hook;
    }
    // These build on the one for PyTorch, and read Python's frames.
    if (!(*allowed >> HOOK_TORCH & *allowed >> HOOK_PYTHON & 1))
        *allowed &= ~(1U << HOOK_AUTOGRAD | 1U << HOOK_MODULES | 1U << HOOK_INDUCTOR | 1U << HOOK_OPERATORS);
    return result;
}

static unsigned allowed_bits(void) {
    unsigned allowed;
    read_variable(&allowed, &(struct error){""});
    return allowed;
}

int hooks_check(struct error *error) {
    return read_variable(&(unsigned){0}, error);
}

bool hook_is_allowed(enum hook hook) {
    return allowed_bits() >> hook & 1;
}

void hook_note_on(enum hook hook) {
    on |= 1U << hook;
}

static struct hook_list list(unsigned bits) {
    struct hook_list list = {""};
    char *end = list.text;
    for (enum hook hook = 0; hook < HOOKS; hook++)
        if (bits >> hook & 1)
            end = stpcpy(stpcpy(end, end == list.text ? "" : ","), names[hook]);
    return list;
}

struct hook_list hooks_allowed(void) {
    return list(allowed_bits());
}

struct hook_list hooks_on(void) {
    return list(on & allowed_bits());
}

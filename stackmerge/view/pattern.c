#include "stackmerge/view/pattern.h"

#include "base/clock.h"
#include "stackmerge/view/call_tree.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

// As JavaScript reads them, so that a pattern finds the same in the viewer.
#define SYNTAX                                                                                         \
    (PCRE2_CASELESS | PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_NEVER_BACKSLASH_C | PCRE2_ALT_BSUX | \
     PCRE2_ALLOW_EMPTY_CLASS | PCRE2_MATCH_UNSET_BACKREF | PCRE2_DOLLAR_ENDONLY)
// The match limit holds for each place in each name, so there is also one on the whole search.
#define MAX_SEARCH_NS (5 * SECOND)

enum { MATCH_LIMIT = 100000, HEAP_LIMIT_KIB = 16 << 10 };

// Past a cap, names have "#" for each number. So it stands for those that kept their numbers too.
static bool fits(const char *wanted, const char *name) {
    for (; *wanted; wanted++) {
        size_t digits = *wanted == '#' ? strspn(name, "0123456789") : 0;
        if (!digits && *name != *wanted)
            return false;
        name += digits ? digits : 1;
    }
    return !*name;
}

bool pattern_names_range(const char *name, const struct frame *frame) {
    const char *colon = strchr(frame->name, ':');
    return frame->kind == FRAME_RANGE && (fits(name, frame->name) || (colon && fits(name, colon + 1)));
}

// Sets `*expression` to NULL for what is only text. Returns 0 or -ELOOP.
static int compile(struct pattern pattern, pcre2_code **expression) {
    int fault = 0;
    *expression = pattern.is_range || *pattern.text == '['
                      ? NULL
                      : pcre2_compile((PCRE2_SPTR)pattern.text, PCRE2_ZERO_TERMINATED, SYNTAX, &fault,
                                      &(PCRE2_SIZE){0}, NULL);
    bool is_beyond_pcre2 =
        fault == PCRE2_ERROR_PARENTHESES_NEST_TOO_DEEP || fault == PCRE2_ERROR_PATTERN_TOO_LARGE ||
        fault == PCRE2_ERROR_QUANTIFIER_TOO_BIG || fault == PCRE2_ERROR_LOOKBEHIND_NOT_FIXED_LENGTH ||
        fault == PCRE2_ERROR_HEAP_FAILED;
    return is_beyond_pcre2 ? -ELOOP : 0;
}

// Sets a flag for each frame.
static int find_frames(const struct call_tree *tree, struct pattern pattern, int64_t deadline_ns,
                       bool *found) {
    pcre2_code *expression;
    int result = compile(pattern, &expression);
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    pcre2_match_context *limits = pcre2_match_context_create(NULL);
    if (!match || !limits || pcre2_set_match_limit(limits, MATCH_LIMIT) ||
        pcre2_set_heap_limit(limits, HEAP_LIMIT_KIB))
        result = -ENOMEM;
    for (uint32_t id = 0; id < tree->frames.count && result == 0; id++) {
        const struct call_frame *frame = call_tree_frame(tree, id);
        found[id] = pattern.is_range ? pattern_names_range(pattern.text, frame->frame)
                                     : strcasestr(frame->name, pattern.text) != NULL;
        if (found[id] || !expression)
            continue;
        int outcome =
            pcre2_match(expression, (PCRE2_SPTR)frame->name, PCRE2_ZERO_TERMINATED, 0, 0, match, limits);
        found[id] = outcome >= 0;
        if (outcome < PCRE2_ERROR_NOMATCH || clock_ns(CLOCK_THREAD_CPUTIME_ID) > deadline_ns)
            result = -ELOOP;
    }
    pcre2_match_context_free(limits);
    pcre2_match_data_free(match);
    pcre2_code_free(expression);
    return result;
}

int patterns_choose(const struct profile *profile, struct patterns patterns, bool **chosen) {
    uint32_t stacks = profile_sizes(profile).stacks;
    struct call_tree *tree = call_tree_new(profile, patterns.frames);
    // Flags by node, then by node again, then by frame.
    bool *rejected =
        tree ? calloc(2 * (size_t)tree->nodes.count + tree->frames.count, sizeof *rejected) : NULL;
    *chosen = rejected ? calloc(stacks, sizeof **chosen) : NULL;
    int result = *chosen ? 0 : -ENOMEM;
    int64_t deadline_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + MAX_SEARCH_NS;
    for (size_t i = 0; i < patterns.count && result == 0; i++) {
        bool *below = rejected + tree->nodes.count;
        bool *found = below + tree->nodes.count;
        result = find_frames(tree, patterns.all[i], deadline_ns, found);
        for (uint32_t id = 1; id < tree->nodes.count; id++) {
            const struct call_node *node = table_row(&tree->nodes, id);
            below[id] = below[node->parent] || found[node->frame];
            rejected[id] = rejected[id] || below[id] == patterns.all[i].excludes;
        }
    }
    for (uint32_t stack = 0; stack < stacks && result == 0; stack++)
        (*chosen)[stack] = !rejected[tree->node_by_stack[stack]];
    free(rejected);
    call_tree_free(tree);
    return result;
}

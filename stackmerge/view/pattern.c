#include "stackmerge/view/pattern.h"

#include "stackmerge/view/call_tree.h"
#include "stackmerge/view/pattern_limits.h"

#include <regex.h>
#include <stdlib.h>
#include <string.h>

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

static bool may_be_expression(struct pattern pattern) {
    return !pattern.is_range && *pattern.text != '[';
}

const char *pattern_check(struct pattern pattern) {
    return may_be_expression(pattern) ? pattern_limits_check(pattern.text) : NULL;
}

// `found` is room for a flag for each frame and each node.
static void strike_out(const struct call_tree *tree, struct pattern pattern, bool *found, bool *struck) {
    regex_t expression;
    bool is_expression = may_be_expression(pattern) &&
                         regcomp(&expression, pattern.text, REG_EXTENDED | REG_ICASE | REG_NOSUB) == 0;
    for (uint32_t id = 0; id < tree->frames.count; id++) {
        const char *name = call_tree_frame(tree, id)->name;
        if (pattern.is_range)
            found[id] = pattern_names_range(pattern.text, call_tree_frame(tree, id)->frame);
        else
            found[id] = strcasestr(name, pattern.text) ||
                        (is_expression && regexec(&expression, name, 0, NULL, 0) == 0);
    }
    if (is_expression)
        regfree(&expression);
    bool *below = found + tree->frames.count;
    for (uint32_t id = 1; id < tree->nodes.count; id++) {
        const struct call_node *node = table_row(&tree->nodes, id);
        below[id] = below[node->parent] || found[node->frame];
        struck[id] = struck[id] || below[id] == pattern.excludes;
    }
}

bool *patterns_choose(const struct profile *profile, struct patterns patterns) {
    uint32_t stacks = profile_sizes(profile).stacks;
    struct call_tree *tree = call_tree_new(profile, patterns.frames);
    bool *struck = tree ? calloc(2 * (size_t)tree->nodes.count + tree->frames.count, sizeof *struck) : NULL;
    bool *chosen = struck ? calloc(stacks, sizeof *chosen) : NULL;
    for (size_t i = 0; chosen && i < patterns.count; i++)
        strike_out(tree, patterns.all[i], struck + tree->nodes.count, struck);
    for (uint32_t stack = 0; chosen && stack < stacks; stack++)
        chosen[stack] = !struck[tree->node_by_stack[stack]];
    free(struck);
    call_tree_free(tree);
    return chosen;
}

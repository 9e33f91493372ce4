// Folded text, as flamegraph.pl reads it: "outer;inner COUNT", a line for each stack.
#pragma once

#include "base/error.h"
#include "stackmerge/view/call_tree.h"

#include <stdio.h>

// Writes sorted lines, one for each stack that looks different in the view and has a value above 0.
// Returns 0 or -ENOMEM; errors of `out` are left in its flag.
int folded_write(FILE *out, const struct profile *profile, const struct reading *reading);
// The same for a diff's profile, as "outer;inner BEFORE AFTER". It does not group.
int folded_write_diff(FILE *out, const struct profile *both, const struct reading *reading);

// Whether a line with this before its count is a comment, as "# 2 runs of 100" and "#samples: 100" are.
// Stacks can begin with '#' too, as Ruby's "#<Class:Foo>#run" and Julia's "#1" do.
bool folded_is_comment(const char *stack);

enum { FOLDED_IS_AMBIGUOUS = 1 };

// Adds the text's counts to `into` as METRIC_FOLDED, and cuts the text to pieces. Returns 0, a negative
// errno, or FOLDED_IS_AMBIGUOUS if it was read, but `error` has something that the user should know.
int folded_read(struct profile *into, char *text, struct error *error);

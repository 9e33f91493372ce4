// Libraries' names for things, as their users know them. A narrow box in a flame graph shows only the start
// of a name, so the part that tells comes first.
#pragma once

#include "stackmerge/model/vocabulary.h"

// Rewrites a short name in place, never to a longer one: at::_ops::add_Tensor::call becomes at::add.
void familiar_name(char *name, enum frame_kind kind);
// Puts the text at `to`, which is no longer, in place of that at `from`.
void name_cut(char *from, const char *to);

// The text of the user's lines, from files on this machine that are still as they were when recorded.
#pragma once

#include "stackmerge/model/profile.h"

struct source_text;

// NULL without memory, which the other functions take for "read no file".
struct source_text *source_text_new(const struct profile *profile);
void source_text_free(struct source_text *source);
// The frame's line, printable, without its indentation, its comment and what its strings hold. NULL if it is
// not known, or the frame is NULL. It lasts until the next call.
const char *source_text_of(struct source_text *source, const struct frame *frame);

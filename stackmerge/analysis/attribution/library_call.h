// What to call a task's work where no frame is the user's.
#pragma once

#include "stackmerge/view/view.h"

// Adds to `name` the public function through which the stack enters a library, such as "cupy.linalg.qr" or
// "cudf.DataFrame.merge (cudf::inner_join)". Adds nothing if there is none.
void library_call_name(struct view *view, const struct profile *profile, uint32_t stack, char *name,
                       size_t size);

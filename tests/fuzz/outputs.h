// What must hold of every profile that a reader has taken.
#pragma once

#include "exporters/formats/export.h"

// The caller frees it.
char *export_text(const struct profile *profile, enum export_format format, struct reading reading);
// It is saved and read again to the same, and it can be summarised. `choice` picks one further output, with
// its metric and frames, since all of them for each input would leave time for few inputs.
void require_outputs(const struct profile *profile, size_t choice);

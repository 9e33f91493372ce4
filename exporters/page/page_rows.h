// The part of what the viewer reads that is for its tables, findings and ranks.
#pragma once

#include "base/json/writer.h"
#include "stackmerge/model/profile.h"

// Adds members to the open object. Without memory it fails the stream.
void page_rows_write(struct json_writer *json, const struct profile *profile, bool with_findings);

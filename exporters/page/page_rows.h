// The part of what the viewer reads that is for its tables, findings and ranks.
#pragma once

#include "base/json/writer.h"
#include "exporters/page/page_data.h"
#include "exporters/report/source_text.h"
#include "stackmerge/timeline/phases/phases.h"

// Adds members to the open object. A diff, and a page without steps, have no answer. Without
// memory it fails the stream.
void page_rows_write(struct json_writer *json, const struct profile *profile, const struct page *page,
                     struct source_text *source);

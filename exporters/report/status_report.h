// A status, for a person or for a program. docs/formats.md has the JSON.
#pragma once

#include "base/json/writer.h"
#include "exporters/report/source_text.h"
#include "exporters/report/text_table.h"
#include "stackmerge/analysis/status/status.h"

struct status_request {
    bool is_json;
    bool has_all_stacks;          // and not only those of a hang
    const struct status_job *job; // NULL for all
    bool leaves_out_past;         // jobs that have not been heard from for an hour, and those that have ended
    struct source_text *source;   // may be NULL
};

bool status_request_takes(const struct status_request *request, const struct status *status,
                          const struct status_job *job);
// These return 0 or -ENOMEM.
int status_write(const struct terminal *terminal, const struct status *status,
                 const struct status_request *request);
// The members "processes" and "stuck".
void status_write_members(struct json_writer *json, const struct status *status,
                          const struct status_request *request);

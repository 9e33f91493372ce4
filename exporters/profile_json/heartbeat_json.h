// A process's member "heartbeat".
#pragma once

#include "base/json/fields.h"
#include "base/json/writer.h"
#include "stackmerge/model/heartbeat.h"

// These do nothing where there is none. Times count from `base_ns`. The caller releases what is read.
void heartbeat_json_write(struct json_writer *json, const struct process *process, int64_t base_ns);
void heartbeat_json_read(struct json_fields *fields, const struct json_value *object, int64_t base_ns,
                         struct process *process);

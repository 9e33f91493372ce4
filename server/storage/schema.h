// The tables, and their version. docs/formats.md describes them.
#pragma once

#include "server/storage/database.h"

// Makes them in an empty file. A file that is another program's, or of a later version, stays as it is.
int schema_prepare(struct database *database, struct error *error);
// In a transaction: a write that changes nothing, to learn whether writing works.
void schema_touch(struct database *database);

// Reads one of CUPTI's activity records.
#pragma once

#include "collector/sources/operation.h"

enum { OPERATION_NAME_SIZE = 64 };

// False for a record that is about no operation. Its name may be made in `name`.
bool operation_of_record(const void *record, char name[OPERATION_NAME_SIZE], struct operation *operation);

#include "collector/adapters/torch/observer_entry.h"

#include <stddef.h>

void *observer_entry(__attribute__((unused)) observer_start *start) {
    return NULL;
}

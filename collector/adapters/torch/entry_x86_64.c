#include "collector/adapters/torch/observer_entry.h"

// It is the first argument.
void *observer_entry(observer_start *start) {
    return (void *)start;
}

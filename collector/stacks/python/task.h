// Which asyncio task a thread is running, told by the context of variables that it has entered.
#pragma once

#include "collector/stacks/python/layout.h"

#include <stdbool.h>
#include <stddef.h>

enum { MAX_ENTERED_CONTEXTS = 4 };

// All zero outside any. It lasts while the thread stays in C.
struct python_task {
    const void *contexts[MAX_ENTERED_CONTEXTS]; // innermost first
    const char *inherited;                      // the numbers of ranges, perhaps not aligned
    size_t inherited_count;
};

// Finds the functions of CPython that passing ranges on needs.
void python_task_init(void);
void python_task_read(const struct python_layout *layout, const char *thread, struct python_task *task);
// Whether the range with that number, which was opened in that context, holds the task's work.
bool python_task_sees(const struct python_task *task, const void *context, uint64_t number);
// Has the tasks that the calling one starts from now on see those ranges. That takes a context variable, and
// so does nothing unless the thread has the GIL already. Read the task anew afterwards.
void python_task_pass_on(const uint64_t *numbers, size_t count);

// Which asyncio task a thread is running, told by the context of variables that it has entered.
#pragma once

#include "collector/stacks/python/layout.h"
#include "collector/stacks/runtime.h"

// Finds the functions of CPython that passing ranges on needs.
void python_task_init(void);
void python_task_read(const struct python_layout *layout, const char *thread, struct task *task);
// Has the tasks that the calling one starts from now on see those ranges. That takes a context variable, and
// so does nothing unless the thread has the GIL already. Read the task anew afterwards.
void python_task_pass_on(const uint64_t *numbers, size_t count);

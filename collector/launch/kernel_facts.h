// What is known of kernels beyond their records, by mangled name. For any thread; nothing here takes a lock.
// Past its cap, nothing more is noted.
#pragma once

enum kernel_fact { LAUNCHES_KERNELS = 1, LAUNCHES_GRAPHS = 2, USES_LOCAL_MEMORY = 4 };

void kernel_facts_add(const char *kernel, unsigned facts);
// Those of `asked` that hold for the kernel, which may be NULL.
unsigned kernel_facts_of(const char *kernel, unsigned asked);
// Those that hold for any.
unsigned kernel_facts_of_any(void);

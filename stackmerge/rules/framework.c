#include "stackmerge/rules/framework.h"

#include <fnmatch.h>

extern const struct framework python_framework, system_framework, cuda_framework, pytorch_framework,
    triton_framework, jax_framework, numba_framework, dask_framework, ray_framework, rapids_framework,
    nccl_framework, mpi_framework;

const struct framework *const frameworks[] = {&python_framework,
                                              &system_framework,
                                              &cuda_framework,
                                              &pytorch_framework,
                                              &triton_framework,
                                              &jax_framework,
                                              &numba_framework,
                                              &dask_framework,
                                              &ray_framework,
                                              &rapids_framework,
                                              &nccl_framework,
                                              &mpi_framework,
                                              NULL};

bool rule_holds(enum rule rule, bool (*test)(const char *entry, const char *text), const char *text) {
    for (const struct framework *const *framework = frameworks; *framework; framework++)
        for (const char *const *entry = (*framework)->rules[rule]; entry && *entry; entry++)
            if (test(*entry, text))
                return true;
    return false;
}

static bool matches(const char *pattern, const char *text) {
    return fnmatch(pattern, text, 0) == 0;
}

bool rule_matches(enum rule rule, const char *text) {
    return rule_holds(rule, matches, text);
}

bool rule_matches_pair(enum rule rule, const struct frame *frame) {
    for (const struct framework *const *framework = frameworks; *framework; framework++)
        for (const char *const *pair = (*framework)->rules[rule]; pair && *pair; pair += 2)
            if (matches(pair[1], frame->name) && matches(pair[0], frame->file))
                return true;
    return false;
}

#include "stackmerge/rules/framework.h"

#include "stackmerge/rules/pools.h"

#include <fnmatch.h>
#include <string.h>

extern const struct framework python_framework, system_framework, cuda_framework, pytorch_framework,
    triton_framework, jax_framework, numba_framework, dask_framework, dask_cuda_framework, ray_framework,
    rapids_framework, nccl_framework, mpi_framework, cupy_framework, jupyter_framework, julia_framework;

const struct framework *const frameworks[] = {&python_framework,
                                              &system_framework,
                                              &cuda_framework,
                                              &pytorch_framework,
                                              &triton_framework,
                                              &jax_framework,
                                              &numba_framework,
                                              &dask_framework,
                                              &dask_cuda_framework,
                                              &ray_framework,
                                              &rapids_framework,
                                              &nccl_framework,
                                              &mpi_framework,
                                              &cupy_framework,
                                              &jupyter_framework,
                                              &julia_framework,
                                              NULL};

bool rule_holds(enum rule rule, bool (*test)(const char *entry, const char *text), const char *text) {
    for (const struct framework *const *framework = frameworks; *framework; framework++)
        for (const char *const *entry = (*framework)->rules[rule]; entry && *entry; entry++)
            if (test(*entry, text))
                return true;
    return false;
}

// fnmatch first turns both into wide characters, which took seconds for a deep model's stacks. Most texts
// lack even the pattern's first plain part.
static bool matches(const char *pattern, const char *text) {
    const char *plain = pattern + strspn(pattern, "*");
    size_t length = strcspn(plain, "*?[\\");
    bool has_it = plain == pattern ? strncmp(text, plain, length) == 0
                                   : memmem(text, strlen(text), plain, length) != NULL;
    return has_it && fnmatch(pattern, text, 0) == 0;
}

bool rule_matches(enum rule rule, const char *text) {
    return rule_holds(rule, matches, text);
}

const char *frame_function(const struct frame *frame) {
    const char *dot = frame->kind == FRAME_PYTHON ? strrchr(frame->name, '.') : NULL;
    return dot ? dot + 1 : frame->name;
}

bool rule_matches_pair(enum rule rule, const struct frame *frame) {
    const char *function = frame_function(frame);
    for (const struct framework *const *framework = frameworks; *framework; framework++)
        for (const char *const *pair = (*framework)->rules[rule]; pair && *pair; pair += 2)
            if (matches(pair[1], function) && matches(pair[0], frame_library(frame)))
                return true;
    return false;
}

const char *framework_advice(const struct profile *profile, uint32_t stack, enum advice kind) {
    // A pool's block may have no frame of its framework's.
    enum pool pool = pool_of_call(profile_leaf(profile, stack));
    const struct framework *owner = pool == POOL_PYTORCH ? &pytorch_framework
                                    : pool == POOL_CUPY  ? &cupy_framework
                                                         : NULL;
    if (owner && owner->advice[kind])
        return owner->advice[kind];
    for (; stack != ROOT_STACK; stack = profile_stack(profile, stack)->parent) {
        for (const struct framework *const *framework = frameworks; *framework; framework++) {
            const char *const *advice = (*framework)->advice;
            const char *own =
                !advice[kind] && kind <= ADVICE_FUSE_REPLAYED ? advice[ADVICE_FUSE] : advice[kind];
            if (own && (*framework)->files &&
                matches((*framework)->files, frame_library(profile_leaf(profile, stack))))
                return own;
        }
    }
    return cuda_framework.advice[kind];
}

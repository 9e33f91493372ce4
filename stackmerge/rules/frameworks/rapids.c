// cuDF, cuML, RAFT, RMM and KvikIO.
#include "stackmerge/rules/framework.h"

#include <string.h>

// A constructor does the work in some classes: cudf::hash_join::hash_join becomes cudf::hash_join.
static void rename_function(char *name) {
    char *last = strncmp(name, "cudf::", strlen("cudf::")) == 0 ? strrchr(name, ':') + 1 : name;
    size_t length = strlen(last);
    if ((size_t)(last - name) > length + 2 && last[-3 - (long)length] == ':' &&
        strncmp(last - 2 - length, last, length) == 0)
        last[-2] = '\0';
}

const struct framework rapids_framework = {.rules = {
    [PYTHON_PLUMBING_FILES] = PATTERNS("*/cudf/utils/performance_tracking.py", "*/cudf/pandas/fast_slow_proxy.py",
        "*/cudf/core/mixins/*", "*-packages/nvtx/*"),
    [NATIVE_LIBRARY_FILES] = PATTERNS("*/libcudf*", "*/libcuml*", "*/libraft*", "*/librmm*", "*/libkvikio*",
        "*/libnvcomp*"),
    [TASK_HELPER_FILES] = PATTERNS("*/libcudf.so*", "*/libkvikio.so*"),
    [NATIVE_PLUMBING_FUNCTIONS] = PATTERNS("rmm::*"),
    [OPERATORS] = PATTERNS("cudf::*", "cuml::*", "ML::*", "raft::*", "kvikio::*"),
    [SPILLS] = PATTERNS("*/cudf/core/buffer/spillable_buffer.py", "spill", "", "cudf_python-spill:Spill*"),
}, .rename = rename_function, .files = "*/cudf/core/buffer/*", .advice = {
    [ADVICE_SPILL_LESS] = ("cuDF spills at CUDF_SPILL_DEVICE_LIMIT, or when the RMM pool is full. Raise that limit or "
        "the pool's size, use smaller partitions, or add GPUs."),
}};

// cuDF, cuML, RAFT and RMM.
#include "stackmerge/rules/framework.h"

const struct framework rapids_framework = {.rules = {
    [NATIVE_PLUMBING_FUNCTIONS] = PATTERNS("rmm::*"),
    [OPERATORS] = PATTERNS("cudf::*", "cuml::*", "ML::*", "raft::*"),
    [SPILLS] = PATTERNS("*/cudf/core/buffer/spillable_buffer.py", "spill", "", "cudf_python-spill:Spill*"),
}};

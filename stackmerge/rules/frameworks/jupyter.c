// IPython, and Jupyter's kernel.
#include "stackmerge/rules/framework.h"

const struct framework jupyter_framework = {.rules = {
    [PYTHON_PLUMBING_FILES] = PATTERNS("*-packages/IPython/*", "*-packages/ipykernel*", "*-packages/traitlets/*"),
    [WAITS_FOR_WORK] = PATTERNS("*-packages/ipykernel/kernelbase.py", "*input*"),
}};

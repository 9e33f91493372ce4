// CPython, its standard library, and small libraries that many programs use.
#include "stackmerge/rules/framework.h"

const struct framework python_framework = {.rules = {
    [PYTHON_LIBRARY_FILES] = PATTERNS("*/site-packages/*", "*/dist-packages/*", "*/lib/python3.*",
        "*/lib64/python3.*", "<frozen *", "*.pyx"),
    [PYTHON_PLUMBING_FILES] = PATTERNS("<frozen *", "*/lib*/python3.*/threading.py",
        "*/lib*/python3.*/runpy.py", "*/lib*/python3.*/contextlib.py", "*/lib*/python3.*/functools.py",
        "*/lib*/python3.*/multiprocessing/*", "*/lib*/python3.*/concurrent/futures/*",
        "*/lib*/python3.*/asyncio/*", "*/tornado/*", "*/click/*", "*/toolz/*", "*-packages/cuflame/*"),
    [NATIVE_LIBRARY_FILES] = PATTERNS("*/site-packages/*", "*/dist-packages/*", "*/lib-dynload/*", "*/python",
        "*/python3", "*/python3.*[0-9t]", "*/libpython3*", "*/libffi*"),
    [NATIVE_LIBRARY_SOURCES] = PATTERNS("*/site-packages/*", "*/dist-packages/*", "*/include/python3*", "*/pybind11/*"),
    [RUNTIME_FILES] = PATTERNS("*/lib-dynload/*", "*/python", "*/python3", "*/python3.*[0-9t]", "*/libpython3*",
        "*/libffi*"),
    [PYTHON_PLUMBING_FUNCTIONS] = PATTERNS("*wrapper*", "*wrapped*", "decorate_*", "inner", "_fn", "fn",
        "<lambda>", "<listcomp>", "<genexpr>"),
    [NATIVE_PLUMBING_FUNCTIONS] = PATTERNS("pybind11::*"),
    [GENERATED_FRAMES] = PATTERNS("<string>", "__init__"), // a dataclass's
    [WAITS_FOR_THREAD] = PATTERNS("*/lib*/python3.*/queue.py", "get", "*/lib*/python3.*/multiprocessing/queues.py", "get",
        "*/lib*/python3.*/concurrent/futures/_base.py", "result"),
    [BLOCKS] = PATTERNS("*/lib*/python3.*/threading.py", "*", "*/lib*/python3.*/queue.py", "get",
        "*/lib*/python3.*/selectors.py", "*",
        "*/lib*/python3.*/multiprocessing/connection.py", "*", "*/lib*/python3.*/multiprocessing/queues.py", "get",
        "*/lib*/python3.*/multiprocessing/synchronize.py", "*", "*-packages/zmq/*", "*"),
    [JOINS_THREAD] = PATTERNS("*/lib*/python3.*/threading.py", "*join", "*/lib*/python3.*/threading.py", "_shutdown"),
    [WAITS_FOR_WORK] = PATTERNS("*/lib*/python3.*/asyncio/*", "*", "*/lib*/python3.*/socketserver.py", "serve_forever",
        "*/lib*/python3.*/concurrent/futures/*", "*_worker", "*/lib*/python3.*/multiprocessing/pool.py", "worker",
        "*/lib*/python3.*/socket.py", "accept",
        "*/lib*/python3.*/code.py", "*", "*/lib*/python3.*/_pyrepl/*", "*", "*/lib*/python3.*/cmd.py", "cmdloop",
        "*-packages/uvloop/*", "*", "*-packages/anyio/*", "run", "*-packages/grpc/*", "*wait*"),
}};

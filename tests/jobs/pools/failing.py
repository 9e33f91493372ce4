import contextlib
import os
import signal
import time
from pathlib import Path

import gpu
from given import case
from pools import open_pool
from steps import work

MIB = 1 << 20
ASKED_MIB = {"limit": 30, "elsewhere": 100, "fragments": 60, "graphs": 60}
pool = open_pool(limit=64 * MIB if case == "limit" else 0)
weights = pool.allocate(40 * MIB)  # weights
if case in ("fragments", "graphs"):
    small = [pool.allocate(MIB // 2) for _ in range(420)]
    del small[::4], small[::3], small[::2]
if case == "finder":
    for size in (4096, 2048, 1024, 512, 16):
        with contextlib.suppress(MemoryError):
            pool.allocate(size * MIB)
if case == "graphs":
    stream = gpu.new_stream()
    gpu.replay(gpu.capture(stream, lambda: gpu.spin(1, stream)), stream)
if case == "kept":
    kept = []
    for _ in range(150):
        work(10, b"forward")
        with contextlib.suppress(MemoryError):
            kept.append(pool.allocate(4 * MIB))  # kept
            work(10, b"backward")
        time.sleep(0.015)
    raise SystemExit
for _ in range(40 if case in ("finder", "recurring") else 2):
    work(30, b"step")
    if case == "recurring":
        with contextlib.suppress(MemoryError):
            pool.allocate(240 * MIB)  # again
if case == "abort":
    time.sleep(2)  # by now saves are a second apart
try:
    if case not in ("finder", "recurring"):
        pool.allocate(ASKED_MIB.get(case, 230) * MIB)  # asks
except MemoryError:
    if case == "killed":
        folder = Path(os.environ["CUFLAME_OUTPUT"])
        while not any("oom-asked" in path.read_text() for path in folder.glob("cuflame-*.json")):
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGKILL)
    if case == "abort":
        os.abort()
    if case == "_exit":
        os._exit(0)
    if case != "handled":
        raise

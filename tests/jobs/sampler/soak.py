"""Threads start, end, recurse, raise and make new code while the GPU is idle."""

import asyncio
import contextlib
import gc
import sys
import threading
import time

import gpu


def recurse(depth):
    if not depth:
        raise ValueError
    return recurse(depth - 1)


def numbers():
    yield from (number * number for number in range(300))


async def wait():
    await asyncio.gather(*(asyncio.sleep(0) for _ in range(20)))


def churn(turn):
    with contextlib.suppress(ValueError):
        recurse(turn * 37 % 1500)
    sum(numbers())
    exec(compile(f"def made{turn}(): return sum(range(2000))\nmade{turn}()", f"made{turn}.py", "exec"), {})
    asyncio.run(wait())


def keep_churning():
    while True:
        churn(int(time.monotonic() * 1000))


sys.setrecursionlimit(5000)
gpu.attach()
if not sys.version.startswith("3.10"):  # which can crash by itself as a daemon thread takes the GIL at exit
    threading.Thread(target=keep_churning, daemon=True).start()
deadline = time.monotonic() + float(sys.argv[1])
turns = 0
while turns < 3 or time.monotonic() < deadline:  # stalls lie between launches
    threads = [threading.Thread(target=churn, args=(turns * 8 + number,)) for number in range(8)]
    for thread in threads:
        thread.start()
    churn(turns)
    for thread in threads:
        thread.join()
    gc.collect()
    gpu.spin(0.1)
    turns += 1
gpu.synchronise()
print(turns)

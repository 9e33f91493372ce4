"""Launches from awkward places. Each kernel has its own name; prints Python's own stack for each, as JSON."""

import asyncio
import ctypes
import json
import sys
import threading

import gpu

expected = {}


def probe():
    name = f"k{next(numbers)}"
    frame, stack = sys._getframe(1), []
    while frame:
        function = getattr(frame.f_code, "co_qualname", frame.f_code.co_name).rpartition("<locals>.")[2]
        stack.insert(0, f"{frame.f_code.co_filename.rsplit('/')[-1]}:{function}:{frame.f_lineno}")
        frame = frame.f_back
    expected[name] = stack
    gpu.spin(0.001, name=name.encode())


def generator():
    for _ in range(2):
        probe()
        yield


def delegating():
    yield from generator()


async def coroutine():
    await asyncio.sleep(0)
    probe()


class Model:
    def __init__(self):
        probe()

    def __getitem__(self, key):
        return [probe() for _ in range(2)]

    @property
    def weight(self):
        return probe()


def recurse(depth):
    return recurse(depth - 1) if depth else probe()


def größe_模型():
    try:
        raise ValueError
    except ValueError:
        probe()
    finally:
        probe()


def compare(left, right):
    probe()
    return 0


def sort_in_c():
    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    ctypes.CDLL(None).qsort(ctypes.create_string_buffer(2), 2, 1, callback)


def churn():
    """Each function is likely to get the address of the one before."""
    for i in range(300):
        scope = {"probe": probe}
        exec(
            compile(f"def f{i % 7}():" + "\n" * (1 + i % 5 * 70) + " probe()", f"made{i % 3}.py", "exec"),
            scope,
        )
        scope.pop(f"f{i % 7}")()


def everything():
    gpu.attach()
    list(delegating())
    asyncio.run(coroutine())
    recurse(200)
    größe_模型()
    sort_in_c()
    for _ in range(100):  # often enough for the interpreter to specialise
        model = Model()
        sorted([model[0], model.weight], key=lambda _: probe() or 0)
    churn()


numbers = iter(range(10**6))
everything()
thread = threading.Thread(target=everything)
thread.start()
thread.join()
gpu.synchronise()
json.dump(expected, sys.stdout)

"""Steps, then something that takes long, then steps again. It goes on when its input ends."""

import asyncio
import ctypes
import os
import sys
import threading
import time

import gpu
from given import how, seconds


def save_checkpoint():
    sys.stdin.read()  # disk


def hold_the_gil():
    ctypes.PyDLL(None).read(0, ctypes.create_string_buffer(1), 1)  # gil


def pretend_to_be(file):
    exec(
        compile("def wait(): sys.stdin.read()\nwait()", f"/lib/site-packages/{file}", "exec"), {"sys": sys}
    )  # library


async def serve():
    await asyncio.get_running_loop().run_in_executor(None, sys.stdin.read)


def hang():
    os.write(1, b"now\n")
    if how.endswith("kernel"):
        stream = gpu.new_stream() if how == "persistent-kernel" else None
        gpu.spin(1000 * seconds, stream, b"wait_for_flag")  # launches
        if how in ("persistent-kernel", "unwatched-kernel"):
            save_checkpoint()
        gpu.synchronise()  # waits
    elif how == "gil":
        hold_the_gil()
    elif how == "compilation":
        pretend_to_be("triton/runtime/build.py")
    elif how in ("server", "joined"):
        asyncio.run(serve())
    elif how == "ranks" and os.environ["RANK"] != "1":
        pretend_to_be("torch/distributed/distributed_c10d.py")
    else:
        save_checkpoint()


def work():
    gpu.attach()
    for step in range(350):
        if step == (0 if how == "first-kernel" else 150):
            hang()
        gpu.spin(2)  # step
        gpu.synchronise()
        time.sleep(0.008)


if how == "joined":
    worker = threading.Timer(0.2, work)
    worker.start()
    worker.join()
else:
    work()

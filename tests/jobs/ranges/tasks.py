import asyncio
import ctypes

import gpu
from given import is_started

nvtx = ctypes.PyDLL(gpu.nvtx()._name)  # with the GIL, as the nvtx package and PyTorch call it
gpu.attach()


async def work(ms):
    for _ in range(5):
        gpu.spin(ms)
        await asyncio.sleep(0)


async def request(name, ms):
    handle = ctypes.byref(ctypes.c_uint64())
    nvtx.start(name, handle) if is_started else nvtx.push(name)
    await work(ms)
    await asyncio.create_task(work(ms))
    nvtx.end(handle) if is_started else nvtx.pop()
    await work(ms)


async def main():
    await asyncio.gather(request(b"small", 1), request(b"large", 9), work(3))


nvtx.push(b"all")
asyncio.run(main())
nvtx.pop()
gpu.synchronise()

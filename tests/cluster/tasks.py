"""What the workers run. Only they can import `gpu`, which loads the driver."""

import asyncio
import ctypes
import time


def launch(name, ms=1, count=1, wait=True):
    import gpu

    gpu.attach()
    stream = gpu.new_stream()
    for _ in range(count):
        gpu.spin(ms, stream, name.encode())
    if wait:
        gpu.call("cuStreamSynchronize", stream)


def heavy(_=None):
    launch("blur", 30, wait=False)  # the heavy line


def light(_=None):
    launch("sharpen", 10, wait=False)


def upload(_=None):
    import gpu

    gpu.attach()
    target = gpu.made_by("cuMemAlloc_v2", ctypes.c_size_t(1 << 20))
    gpu.call("cuMemcpyHtoDAsync_v2", target, bytes(1 << 20), ctypes.c_size_t(1 << 20), None)


def interleaved(name):
    for _ in range(10):
        launch(name, 0.1)
        time.sleep(0.01)


async def awaiting(name):
    async def child():
        launch(name, 0.1)

    for _ in range(10):
        await asyncio.sleep(0.01)
        await asyncio.create_task(child())


def submitting():
    from distributed import worker_client

    import cuflame

    with cuflame.label(inside="outer"), worker_client() as client:
        client.submit(launch, "inner", key="inner-1").result()
        launch("outer")


def labelling(count):
    import gpu

    import cuflame

    gpu.attach()
    for number in range(count):
        with cuflame.label(request=number):
            gpu.spin(0.001)


def training():
    import fake_torch
    import gpu

    gpu.attach()
    fake_torch.forward()
    fake_torch.backward(3)


def until_told(event):
    launch("before")
    event[0].set()
    event[1].wait()
    launch("after")


def holding_the_gil(seconds):
    launch("held")
    ctypes.PyDLL(None).sleep(seconds)


def deep(depth):
    return deep(depth - 1) if depth else launch("bottom")


class Model:
    def __init__(self):
        launch("build")

    def predict(self):
        launch("predict")

    async def serve(self):
        await asyncio.sleep(0)
        launch("serve")


def has_context():
    import gpu

    flags, active = ctypes.c_uint(), ctypes.c_int()
    gpu.call("cuInit", 0)
    gpu.call("cuDevicePrimaryCtxGetState", 0, ctypes.byref(flags), ctypes.byref(active))
    return bool(active.value)


def relay_of(worker):
    return worker.plugins["cuflame"].half.relay


class OnDevice:
    """Spilling it copies it to the host, as it does a CuPy array."""

    def __init__(self):
        import gpu

        gpu.attach()
        self.address = gpu.made_by("cuMemAlloc_v2", ctypes.c_size_t(2 << 20))

    def __reduce__(self):
        import gpu

        gpu.attach()
        host = ctypes.create_string_buffer(2 << 20)
        gpu.call("cuMemcpyDtoH_v2", host, self.address, ctypes.c_size_t(2 << 20))
        return bytes, (host.raw,)


def starving():
    import gpu

    gpu.attach()
    for _ in range(10):
        time.sleep(0.03)  # the starved line
        gpu.driver.cuLaunchKernel(*gpu.launch_arguments(1))
        gpu.synchronise()

"""What the workers run. Only they can import `gpu`, which loads the driver."""

import asyncio
import ctypes
import queue
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor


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


def hanging():
    for _ in range(150):
        launch("step", 10)
    time.sleep(12)  # the hang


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


def training(packages):
    sys.path.append(packages)
    import cpu_torch

    cpu_torch.attach()
    layer = cpu_torch.torch.nn.Linear(10, 10, bias=False)
    layer._parameters["weight"] = cpu_torch.weight(on_device=True)
    layer(cpu_torch.weight(on_device=True)).sum().backward()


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
    """Spilling or sending it copies it to the host and back, as it does a CuPy array."""

    def __init__(self, size=2 << 20, data=None):
        import gpu

        gpu.attach()
        self.size = size
        self.address = gpu.made_by("cuMemAlloc_v2", ctypes.c_size_t(size))
        if data:
            gpu.call("cuMemcpyHtoDAsync_v2", self.address, data, ctypes.c_size_t(size), None)

    def __sizeof__(self):
        return self.size

    def __reduce__(self):
        import gpu

        gpu.attach()
        host = ctypes.create_string_buffer(self.size)
        gpu.call("cuMemcpyDtoH_v2", host, self.address, ctypes.c_size_t(self.size))
        return OnDevice, (self.size, host.raw)


def using(*_, ms=1):
    launch("use", ms)


def tiny(_):
    import gpu

    gpu.attach()
    gpu.spin(0.005)


def compiling(folder, times):
    import sys

    sys.path.append(folder)
    import compiler

    for _ in range(times):
        compiler.compile_kernel(0.05)
        launch("built", 2)
    launch("built", 20)


pool = ThreadPoolExecutor(1)


def with_threads(name):
    from multiprocessing.pool import ThreadPool

    def nested():
        inner = threading.Thread(target=launch, args=[f"{name}_nested"])
        inner.start()
        inner.join()

    thread = threading.Thread(target=nested)
    thread.start()
    thread.join()
    pool.submit(launch, f"{name}_pooled").result()
    with_threads.other = getattr(with_threads, "other", None) or ThreadPool(1)
    with_threads.other.map(launch, [f"{name}_mapped"])


def served(name):
    """The first call starts a thread that serves all of them."""
    if not hasattr(served, "requests"):
        served.requests = queue.Queue()

        def serve():
            while True:
                launch(served.requests.get())
                served.requests.task_done()

        threading.Thread(target=serve, daemon=True).start()
    served.requests.put(name)
    served.requests.join()


def wrap_threads_as_sentry_does():
    start = threading.Thread.start

    def wrapped_start(thread):
        function = getattr(thread.run, "__func__", thread.run)
        thread.run = lambda: function(thread)
        start(thread)

    threading.Thread.start = wrapped_start


def on_a_librarys_thread(library, name, event=None):
    import gpu

    gpu.attach()
    if event:
        event.wait()
    launch_there = ctypes.CDLL(library).launch_on_own_thread
    assert launch_there(gpu.context, gpu.kernel(name.encode())) == 0


def starving():
    import gpu

    gpu.attach()
    for _ in range(10):
        time.sleep(0.03)  # the starved line
        gpu.driver.cuLaunchKernel(*gpu.launch_arguments(1))
        gpu.synchronise()


def open_pool():
    import pools

    open_pool.pool, open_pool.kept = pools.PyTorch(0), []
    open_pool.pool.allocate(64 << 20)  # so that it has its size before the plugin comes


def holding(size, passing=0):
    launch("fill")
    open_pool.kept.append(open_pool.pool.allocate(size))
    if passing:
        open_pool.pool.allocate(passing)

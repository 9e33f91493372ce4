"""CUDA's newer ways to launch, on one stream: through tests/gpu/programs/launches.cu, or the stand-in."""

import ctypes
import os
import struct
from ctypes import c_uint64, c_void_p

import gpu


class OnGpu:
    def __init__(self, path):
        self.library = ctypes.CDLL(path)
        self.library.end_capture.restype = self.library.instantiate.restype = c_void_p
        assert self.library.begin() == 0
        for name in ("launch_plain", "launch_other", "launch_parent", "launch_pair", "launch_failing"):
            setattr(self, name, getattr(self.library, name))
        self.add_child, self.add_loop = self.library.add_child, self.library.add_loop
        self.update, self.replay = self.library.update, self.library.replay

    def capture(self, queue_work):
        self.library.begin_capture()
        queue_work()
        return c_void_p(self.library.end_capture())

    def instantiate(self, graph, for_device=False):
        return c_void_p(self.library.instantiate(graph, for_device))

    def wait(self):
        return min(self.library.ran(), 0)


def cubin_with(calls):
    """No more of a cubin than its call graph, from pairs of a caller's and a callee's name."""
    names = [b"", *dict.fromkeys(name for call in calls for name in call)]
    strings = b"\0".join(names) + b"\0"
    symbols = b"".join(struct.pack("<I20x", strings.index(name + b"\0")) for name in names)
    edges = [(0, -1), *((names.index(caller), names.index(callee)) for caller, callee in calls), (0, -2)]
    graph = b"".join(struct.pack("<Ii", *edge) for edge in edges)
    body, sections = b"", b""
    for kind, link, content in [(3, 0, strings), (2, 0, symbols), (0x70000001, 1, graph)]:
        sections += struct.pack("<4xI16xQQI20x", kind, 64 + len(body), len(content), link)
        body += content
    return struct.pack("<4s36xQ12xH2x", b"\x7fELF", 64 + len(body), 3) + body + sections


class OnStandIn:
    def __init__(self):
        gpu.attach()
        self.stream, self.side = gpu.new_stream(), gpu.new_stream()
        calls = [(b"parent", b"helper"), (b"helper", b"__cudaCDP2LaunchDeviceV2"), (b"plain", b"vprintf")]
        gpu.made_by("cuModuleLoadData", cubin_with(calls))

    def launch_plain(self, us):
        gpu.spin(us / 1000, self.stream, b"plain")

    def launch_other(self, us):
        gpu.spin(us / 1000, self.stream, b"other")

    def launch_parent(self, us):
        gpu.spin(us / 1000, self.stream, b"parent")

    def launch_failing(self):
        gpu.spin(0, self.stream, b"fault")

    def launch_pair(self, producer_us, consumer_us):
        gpu.spin(producer_us / 1000, self.stream, b"producer")
        early = ctypes.create_string_buffer(struct.pack("<I4xI", 6, 1), 72)
        configuration = struct.pack("<7I4xQQI4x", *[1] * 6, 0, self.stream.value, ctypes.addressof(early), 1)
        kernel, *_, arguments, _ = gpu.launch_arguments(consumer_us / 1000, name=b"consumer")
        gpu.call("cuLaunchKernelEx", configuration, kernel, arguments, None)

    def capture(self, queue_work, stream=None):
        return gpu.capture_graph(stream or self.stream, queue_work)

    def add_child(self, graph):
        gpu.call("fake_cuda_nest", self.stream, graph, c_uint64(0))

    def add_loop(self, turns, us):
        body = self.capture(lambda: gpu.spin(max(us, 1) / 1000, self.side, b"turn"), self.side)
        gpu.call("fake_cuda_nest", self.stream, body, c_uint64(turns))

    def instantiate(self, graph):
        return gpu.made_by("cuGraphInstantiateWithFlags", graph, c_uint64(0))

    def update(self, ready, graph):
        return gpu.driver.cuGraphExecUpdate_v2(ready, graph, None)

    def replay(self, ready):
        return gpu.driver.cuGraphLaunch(ready, self.stream)

    def wait(self):
        gpu.call("cuCtxSetCurrent", gpu.context)
        return -gpu.driver.cuCtxSynchronize()


def begin():
    return OnGpu(os.environ["LAUNCHES"]) if "LAUNCHES" in os.environ else OnStandIn()

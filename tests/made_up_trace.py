"""Traces with made-up events, written from docs/formats.md and with none of cuflame's code."""

import gzip
import struct
import zlib
from dataclasses import dataclass, field

START_NS = 1_790_000_000_000_000_000
PROCESS, GPU, FRAME, STACK, LABELS, EVENT, READING = range(1, 8)


@dataclass
class Event:
    """Times count from START_NS. A caller is "file.py:function:line", or else a range's name."""

    kind: str
    name: str
    start: int
    duration: int
    correlation: int = 0
    callers: tuple = ()
    thread: int = 0
    device: int = 0
    stream: int = 0
    bytes: int = 0
    grid: tuple = (0, 0, 0)
    block: tuple = (0, 0, 0)
    registers: int = 0
    shared: int = 0
    labels: dict = field(default_factory=lambda: {"thread": "python"})


def varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def zigzag(number):
    return 2 * number if number >= 0 else -2 * number - 1


def record(kind, *values):
    body = b"".join(value.encode() + b"\0" if isinstance(value, str) else varint(value) for value in values)
    return varint(kind << 3 | 2) + varint(len(body)) + body


def frame_of(caller):
    file, _, rest = caller.partition(".py:")
    name, _, line = rest.partition(":")
    return ("python", name, f"/work/{file}.py", int(line)) if rest else ("range", caller, "", 0)


class Records:
    def __init__(self):
        self.data = bytearray()
        self.ids = {FRAME: {}, STACK: {(): 0}, LABELS: {}}
        self.last_ns = self.last_correlation = 0

    def define(self, kind, *values):
        known = self.ids[kind]
        if values not in known:
            known[values] = len(known)
            self.data += record(kind, *values)
        return known[values]

    def time(self, ns):
        step, self.last_ns = START_NS + ns - self.last_ns, START_NS + ns
        return zigzag(step)

    def add(self, event):
        stack = 0
        for frame in [*map(frame_of, event.callers), (event.kind, event.name, "", 0)]:
            stack = self.define(STACK, stack, self.define(FRAME, *frame))
        labels = self.define(LABELS, len(event.labels), *sum(event.labels.items(), ()))
        step, self.last_correlation = event.correlation - self.last_correlation, event.correlation
        where = stack, labels, event.thread, event.device, event.stream, event.bytes
        how = *event.grid, *event.block, event.registers, event.shared
        self.data += record(EVENT, self.time(event.start), event.duration, zigzag(step), *where, *how)


def write_trace(path, events, readings=(), host="node", pid=100, start=0, complete=1, dropped=0, more=b""):
    """A reading is (time, counter, device, value). The process ends at 10 s."""
    records = Records()
    records.data += record(PROCESS, f"{host}-{pid}", "run", host, "python job.py", pid, records.time(start))
    records.data += record(GPU, 0, "GPU-0", "Made-up GPU") + more
    for event in events:
        records.add(event)
    for time, *rest in readings:
        records.data += record(READING, records.time(time), *rest)
    block = gzip.compress(records.data)
    state = 100 + len(block), 1 << 20, START_NS + 10**10, complete, dropped, 0, 0, 0, 0
    header = b"\x89cuflame-trace\n\x01" + struct.pack(">9Q", *state)
    path.write_bytes(header + struct.pack(">QI", zlib.crc32(header), len(block)) + block)
    return path


US = 1000
STEP = ("step", "job.py:main:30", "job.py:train:12")
SHAPE = {"grid": (128, 2, 1), "block": (256, 1, 1), "registers": 40, "shared": 49152}
LOADER = {"callers": ("job.py:load:5",), "labels": {"thread": "loader", "task": "load"}}
# In order. It has a graph whose nodes overlap, a range that does not nest, and a kernel without its launch.
JOB = [
    Event("range", "step", 1000 * US, 500 * US, callers=STEP[1:2], thread=100),
    Event("call", "cudaLaunchKernel", 1010 * US, 5 * US, 1, STEP, thread=100),
    Event("kernel", "gemm<float>(float*)", 1020 * US, 300 * US, 1, STEP, stream=7, **SHAPE),
    Event("call", "cudaMemcpyAsync", 1100 * US, 40 * US, 2, thread=101, **LOADER),
    Event("copy", "memcpy HtoD pinned", 1150 * US, 100 * US, 2, stream=13, bytes=2 << 20, **LOADER),
    Event("range", "net:epoch", 1400 * US, 900 * US, thread=100),
    Event("call", "cudaGraphLaunch", 2000 * US, 9 * US, 3, ("job.py:main:33",), thread=100),
    Event("kernel", "left", 2020 * US, 50 * US, 3, ("job.py:main:33",), stream=7, **SHAPE),
    Event("kernel", "right", 2030 * US, 10 * US, 3, ("job.py:main:33",), stream=7, **SHAPE),
    Event("kernel", "orphan", 2500 * US, 1 * US, 4, device=1, stream=7, labels={}, **SHAPE),
]

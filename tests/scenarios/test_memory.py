"""Device memory, by the stack that allocated it."""

import sys

from harness import MIB, cuflame, frame_at, parse_folded

PRELUDE = """
import time
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p
gpu.attach()
def mib(count):
    return c_size_t(count << 20)
"""


def by_line(recording, metric, *options):
    found = {}
    for stack, size in recording.stacks("--metric", metric, *options).items():
        found[stack[0]] = found.get(stack[0], 0) + size / MIB
    return found


def test_a_free_counts_against_the_line_that_allocated(cuda):
    script = cuda.script(f"""{PRELUDE}
kept = gpu.made_by("cuMemAlloc_v2", mib(10))  # kept
for _ in range(50):
    passing = gpu.made_by("cuMemAlloc_v2", mib(4))  # passing
    gpu.call("cuMemFree_v2", passing)
stream = gpu.new_stream()
pooled = [gpu.made_by("cuMemAllocAsync", mib(size), stream) for size in (20, 2)]  # pooled
gpu.call("cuMemFreeAsync", pooled[0], stream)
gpu.made_by("cuMemAllocPitch_v2", byref(c_size_t()), c_size_t(1000), c_size_t(1024), 4)  # pitched
assert gpu.driver.cuMemAlloc_v2(byref(c_void_p()), mib(1 << 30)) != 0
def only_nodes():
    gpu.call("cuMemFreeAsync", gpu.made_by("cuMemAllocAsync", mib(64), stream), stream)
gpu.capture(stream, only_nodes)
gpu.synchronise()
""")
    recording = cuda.record(sys.executable, script)
    kept, passing, pooled, pitched = (
        frame_at(script, "<module>", f"# {name}") for name in ("kept", "passing", "pooled", "pitched")
    )
    assert by_line(recording, "alloc") == {kept: 10, passing: 200, pooled: 22, pitched: 1}
    assert by_line(recording, "live") == {kept: 10, pooled: 2, pitched: 1}
    assert recording.summary["gpus"][0]["peak_bytes"] == 32 * MIB
    assert "memory peaked at 32.0 MiB" in " ".join(recording.process.stderr.split())
    recording.assert_nothing_lost()


def test_what_is_held_is_a_level_in_time_and_adds_up_over_processes(cuda):
    script = cuda.script(f"""{PRELUDE}
early = gpu.made_by("cuMemAlloc_v2", mib(8))  # early
time.sleep(1.5)
gpu.call("cuMemFree_v2", early)
gpu.made_by("cuMemAlloc_v2", mib(2))  # late
""")
    recording = cuda.record(sys.executable, script)
    early, late = frame_at(script, "<module>", "# early"), frame_at(script, "<module>", "# late")
    assert by_line(recording, "live") == {late: 2}
    middle = ["--from", "-1.25s", "--to", "-1s"]
    assert by_line(recording, "live", *middle) == {early: 8}
    twice = cuflame("export", recording.folder, recording.folder, "--metric", "live").stdout
    assert list(parse_folded(twice).values()) == [4 * MIB]


def test_physical_memory_lasts_until_it_is_released_and_unmapped(cuda):
    script = cuda.script(f"""{PRELUDE}
pinned_on_device_0 = (c_int * 8)(1, 0, 1, 0)
none = c_uint64(0)
space = gpu.made_by("cuMemAddressReserve", mib(6), c_size_t(0), none, none).value
for at in range(3):
    handle = gpu.made_by("cuMemCreate", mib(2), pinned_on_device_0, none)  # create
    gpu.call("cuMemMap", c_void_p(space + (at << 21)), mib(2), c_size_t(0), handle, none)
    gpu.call("cuMemRelease", handle)
gpu.call("cuMemUnmap", c_void_p(space), mib(4))
""")
    recording = cuda.record(sys.executable, script)
    create = frame_at(script, "<module>", "# create")
    assert (by_line(recording, "alloc"), by_line(recording, "live")) == ({create: 6}, {create: 2})


def test_a_device_reset_frees_all(cuda):
    recording = cuda.record_python(f"""{PRELUDE}
gpu.made_by("cuMemAlloc_v2", mib(8))
gpu.call("cuDevicePrimaryCtxReset_v2", 0)
""")
    assert (recording.totals["alloc_bytes"], recording.totals["live_bytes"]) == (8 * MIB, 0)


def test_a_pool_of_host_memory_is_no_device_memory(cuda):
    recording = cuda.record_python("""
import ctypes, struct
gpu.attach()
for place, mib in (1, 2), (3, 512):  # the device, and the host's first NUMA node
    pool = gpu.made_by("cuMemPoolCreate", struct.pack("<iiii72x", 1, 0, place, 0))
    gpu.made_by("cuMemAllocFromPoolAsync", ctypes.c_size_t(mib << 20), pool, None)
gpu.synchronise()
""")
    assert recording.totals["alloc_bytes"] == 2 * MIB

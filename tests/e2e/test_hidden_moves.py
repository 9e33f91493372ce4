"""Unified memory and spills. Managed memory can hang a shared GPU, so these stay on the stand-in."""

import sys

from harness import MIB, MS, frame_at, under

MANAGED = """
from ctypes import c_size_t, c_void_p
gpu.attach()
def touch(address, mib, on_device):
    gpu.call("fake_cuda_touch", c_void_p(address), c_size_t(mib << 20), on_device)
touch(1 << 50, 1, 1)  # nothing is watched yet
first = gpu.made_by("cuMemAllocManaged", c_size_t(64 << 20), 1)  # first
touch(first.value + 4096, 16, 1)
gpu.call("cuMemFree_v2", first)
second = gpu.made_by("cuMemAllocManaged", c_size_t(64 << 20), 1)  # second
assert first.value == second.value
touch(second.value, 8, 0)
touch(1 << 50, 2, 1)
gpu.spin(1)
gpu.synchronise()
"""


def test_migrations_have_a_root_and_the_line_that_allocated(stand_in):
    script = stand_in.script(MANAGED)
    recording = stand_in.record(sys.executable, script)
    sizes = recording.stacks("--metric", "bytes")
    first, second = frame_at(script, "<module>", "# first"), frame_at(script, "<module>", "# second")
    assert {(*stack[:2], stack[-1]): size / MIB for stack, size in sizes.items()} == {
        ("[unified memory]", first, "[GPU] migration HtoD on a page fault"): 16,
        ("[unified memory]", second, "[GPU] migration DtoH on a page fault"): 8,
        (
            "[unified memory]",
            "[GPU] migration HtoD on a page fault",
            "[GPU] migration HtoD on a page fault",
        ): 2,
    }
    totals = recording.totals
    assert (totals["migrations"], totals["migration_bytes"]) == (3, 26 * MIB)
    assert totals["migration_ns"] == under(recording.stacks(), "[unified memory]") > 0
    assert "[unified memory] moved 26.0 MiB" in recording.process.stderr
    recording.assert_nothing_lost()


def test_a_system_that_cannot_report_them_costs_one_warning(stand_in):
    recording = stand_in.record_python(MANAGED, FAKE_CUDA_NO_MIGRATION=1)
    (warning,) = recording.warnings
    assert "migrations of unified memory" in warning
    assert (recording.totals["kernels"], recording.totals["migrations"]) == (1, 0)


def test_spills_are_known_by_their_function_or_their_range(stand_in):
    package = stand_in.folder / "site-packages/dask_cuda"
    package.mkdir(parents=True)
    (package / "device_host_file.py").write_text("def device_to_host(move):\n    move(4)\n")
    recording = stand_in.record_python(f"""
import ctypes, sys
sys.path.append("{package.parent}")
from dask_cuda.device_host_file import device_to_host
gpu.attach()
def move(mib):
    gpu.call("cuMemcpyDtoH_v2", b"", ctypes.c_void_p(1), ctypes.c_size_t(mib << 20))
device_to_host(move)
move(1)
nvtx = gpu.nvtx()
nvtx.push_registered(b"cudf_python-spill", b"SpillDtoH")
move(2)
nvtx.pop_in(b"cudf_python-spill")
""")
    sizes = recording.stacks("--metric", "bytes")
    assert {size // MIB: stack[0] == "[spill]" for stack, size in sizes.items()} == {
        4: True,
        2: True,
        1: False,
    }
    assert (recording.totals["spills"], recording.totals["spill_bytes"]) == (2, 6 * MIB)


def test_the_line_that_allocated_is_not_blamed_for_a_gap_that_a_migration_ends(stand_in):
    recording = stand_in.record_python("""
import time
from ctypes import c_size_t
gpu.attach()
address = gpu.made_by("cuMemAllocManaged", c_size_t(1 << 24), 1)
for _ in range(10):
    gpu.spin(1)
    time.sleep(0.02)
    gpu.call("fake_cuda_touch", address, c_size_t(1 << 20), 1)
gpu.synchronise()
""")
    idle = recording.stacks("--metric", "idle")
    assert under(idle, "[unified memory]", "[stall]") > 100 * MS
    assert under(idle, "cuMemAllocManaged") == 0


def test_managed_allocations_past_the_cap_are_a_loss_and_their_migrations_count(stand_in):
    recording = stand_in.record_python("""
from ctypes import c_size_t
gpu.attach()
for address in [gpu.made_by("cuMemAllocManaged", c_size_t(1 << 20), 1) for _ in range(1030)]:
    gpu.call("fake_cuda_touch", address, c_size_t(4096), 1)
gpu.synchronise()
""")
    assert (recording.summary["losses"]["untracked"], recording.totals["migrations"]) == (6, 1030)

"""A device that is reset, faults or has no memory left, a folder that is full, and ids that wrap."""

import pytest
from harness import BUILD, DRIVER_API, MIB, Recording, execute, frame_at, under
from twins import PROGRAMS, counts, injected, python, unharmed


def test_work_goes_on_after_each_device_reset(cuda):
    command = python(
        cuda,
        """
from ctypes import c_size_t
for turn in range(3):
    gpu.attach()
    gpu.made_by("cuMemAlloc_v2", c_size_t(8 << 20))
    for _ in range(10):
        gpu.spin(0.01)  # awaited
    gpu.synchronise()
    gpu.spin(20)  # in flight
    print(gpu.driver.cuDevicePrimaryCtxReset_v2(0))
    gpu.kernels.clear()
""",
    )
    recording = unharmed(cuda, command)
    stacks, totals = counts(recording), recording.totals
    print(recording.summary["losses"])
    assert under(stacks, frame_at(command[1], "<module>", "# awaited")) == 30
    assert under(stacks, frame_at(command[1], "<module>", "# in flight")) + totals["dropped"] == 3
    assert (totals["alloc_bytes"], totals["live_bytes"]) == (24 * MIB, 0)


def test_a_faulting_kernel_gives_the_program_its_error(cuda):
    command = python(
        cuda,
        f"""
import pathlib, time
gpu.attach()
module = gpu.made_by("cuModuleLoadData", pathlib.Path("{PROGRAMS}/fault.ptx").read_bytes())
gpu.kernels[b"fault"] = gpu.made_by("cuModuleGetFunction", module, b"fault")
for _ in range(10):
    gpu.spin(0.01)  # sound
gpu.synchronise()
time.sleep(0.3)
gpu.spin(0, name=b"fault")  # its argument is the address 0
print(gpu.driver.cuCtxSynchronize(), gpu.driver.cuLaunchKernel(*gpu.launch_arguments(1)))
time.sleep(0.3)
raise SystemExit(7)
""",
    )
    recording = unharmed(cuda, command, status=7, warnings=None)
    assert recording.process.stdout == "700 700\n"  # CUDA_ERROR_ILLEGAL_ADDRESS
    assert all("CUPTI met a fatal error" in warning for warning in recording.warnings)
    totals = recording.totals
    print(recording.warnings, recording.summary["losses"])
    assert under(counts(recording), frame_at(command[1], "<module>", "# sound")) == 10
    assert totals["kernels"] + totals["dropped"] == 11 or recording.warnings


def test_a_failed_cuda_malloc_holds_no_memory(cuda):
    command = python(
        cuda,
        """
from ctypes import byref, c_size_t, c_void_p
gpu.attach()
runtime, address = gpu.runtime(), c_void_p()
for size in (4 << 20, 1 << 50, 1 << 50, 2 << 20):
    print(runtime.cudaMalloc(byref(address), c_size_t(size)))
    gpu.spin(0.01)
gpu.synchronise()
""",
    )
    recording = unharmed(cuda, command)
    assert recording.process.stdout.split() == ["0", "2", "2", "0"]  # cudaErrorMemoryAllocation
    totals = recording.totals
    assert (totals["kernels"], totals["alloc_bytes"], totals["live_bytes"]) == (4, 6 * MIB, 6 * MIB)
    recording.assert_nothing_lost()


# A limit on the size of files stands for the full disk: a write is cut short, and the next one fails.
STARTS = """
import os, resource, signal, time
folder = os.environ.get("CUFLAME_OUTPUT")
def set_room(size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))
def work(kernels):
    for _ in range(kernels):
        gpu.spin(0.01)
    gpu.synchronise()
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
gpu.attach()
work(1)
while folder and not any(name.endswith(".folded") for name in os.listdir(folder)):
    time.sleep(0.01)
room = resource.getrlimit(resource.RLIMIT_FSIZE)[0]
"""
FILLS = """
set_room(100)
work(10)
print("full")
"""


def test_a_full_folder_keeps_the_last_good_save(cuda):
    recording = unharmed(cuda, python(cuda, STARTS + FILLS), warnings=1)
    assert "the profile is not saved" in recording.warnings[0]
    assert sorted(path.suffix for path in recording.folder.iterdir()) == [".folded", ".json"]
    summary = recording.summary
    assert (summary["totals"]["kernels"] <= 1, summary["processes"][0]["complete"]) == (True, False)


def test_nothing_is_lost_once_the_folder_has_room_again(cuda):
    source = f"""{STARTS}
notes = os.path.join(folder or ".", ".run-hostile")
open(notes, "w").close()
{FILLS}
while folder and not os.path.getsize(notes):  # where a process tells its launcher of a failure
    time.sleep(0.01)
set_room(room)
work(100)
"""
    recording = unharmed(cuda, python(cuda, source), warnings=1)
    assert recording.totals["kernels"] == 111
    recording.assert_nothing_lost()


@pytest.mark.parametrize("edge", [1 << 31, 1 << 32])
def test_every_kind_of_call_gets_the_id_at_the_wrap_in_turn(stand_in, edge):
    def work(first_id):
        recording = stand_in.record(
            *DRIVER_API, "every-call", FAKE_CUDA_FIRST_ID=first_id, FAKE_CUDA_ID_STEP=1
        )
        recording.assert_nothing_lost()
        return counts(recording), recording.totals["alloc_bytes"]

    usual = work(1)
    # An allocation, a kernel, a copy, a memset, a node's capture and a replay.
    for calls_before in (0, 1, 6, 11, 12, 120):
        assert work(edge - calls_before) == usual


@pytest.mark.full  # a GPU's ids start at 1, and take minutes to get there
@pytest.mark.parametrize("edge", [1 << 31, 1 << 32])
def test_launches_across_the_wrap(cuda, edge):
    source = f"""
import ctypes
gpu.attach()
gpu.spin(0.001)
use_up = ctypes.CDLL("{BUILD}/programs/libhostile_ids.so").use_up_ids
use_up.restype = ctypes.c_uint32
before = use_up(gpu.driver.cuDeviceGetCount, ctypes.c_uint32({edge - 500}))
for _ in range(1000):
    gpu.spin(0.001)  # first
    gpu.spin(0.001)  # second
gpu.synchronise()
assert before < {edge} and (use_up(gpu.driver.cuDeviceGetCount, 0) - {edge}) % (1 << 32) < 10_000
"""
    command, folder = python(cuda, source), cuda.new_folder()
    env = cuda.environment(FAKE_CUDA_FIRST_ID=edge - 100_000, FAKE_CUDA_ID_STEP=1, **injected(folder))
    recording = Recording(folder, execute(command, env=env, timeout=1800))
    lines = [frame_at(command[1], "<module>", comment) for comment in ("# first", "# second")]
    assert [under(counts(recording), line) for line in lines] == [1000, 1000]
    recording.assert_nothing_lost()

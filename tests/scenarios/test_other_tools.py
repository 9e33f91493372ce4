"""Another profiler gets CUPTI as it starts, and gives it back as it stops. Each sees all of its own time."""

import json
import sys
from itertools import product

import pytest
from harness import BUILD, MS, cuflame, execute

LOAD = f"""
import ctypes, os, time
def load(mode):
    libc = ctypes.CDLL(None)  # CDLL alone always binds at once
    libc.dlopen.restype = ctypes.c_void_p
    return ctypes.CDLL(None, handle=libc.dlopen(b"{BUILD}/programs/libprofilers.so", mode))
def work(count, name):
    for _ in range(count):
        gpu.spin(1, name=name)
    gpu.synchronise()
"""
WAYS = {
    "bound before": "other = load(os.RTLD_NOW); gpu.attach()",
    "bound lazily": "other = load(os.RTLD_LAZY); gpu.attach()",
    "loaded later": "gpu.attach(); other = load(os.RTLD_NOW)",
}
PRELUDE = LOAD + WAYS["bound before"]


def calls(recording):
    return {row["name"]: row["calls"] for row in recording.summary["kernels"]}


@pytest.mark.parametrize(("way", "tool"), [*product(WAYS, ["torch", "jax"]), ("loaded later", "proton")])
def test_both_are_exact_and_the_gap_is_marked(cuda, tool, way):
    recording = cuda.record_python(f"""{LOAD}{WAYS[way]}
for _ in range(3):
    gpu.spin(20, name=b"in_flight")
    other.{tool}_start()
    work(7, b"theirs")
    time.sleep(0.1)
    assert other.{tool}_stop() == 7
    work(5, b"ours")
""")
    summary = recording.summary
    assert calls(recording) == {"in_flight": 3, "ours": 15}
    assert recording.warnings == []
    recording.assert_nothing_lost()
    assert summary["totals"]["kernel_ns"] == pytest.approx(75 * MS, rel=0.02)
    assert "went unrecorded, while another profiler ran" in " ".join(recording.process.stderr.split())
    (process,) = json.loads(cuflame("export", recording.folder, "--format", "json").stdout)["processes"]
    (used,) = summary["gpus"]
    assert summary["paused_ns"] > 300 * MS
    assert used["busy_ns"] + used["idle_ns"] == pytest.approx(process["recorded_ns"], abs=5 * MS)
    assert process["recorded_ns"] + summary["paused_ns"] <= process["end_ns"] - process["start_ns"]


def test_a_tool_that_is_suspended_gets_its_clock_and_its_subscription_back(cuda):
    recording = cuda.record_python(f"""{PRELUDE}
other.torch_start()
work(2, b"theirs")
other.torch_suspend()
work(3, b"between")
other.torch_resume()
work(4, b"theirs")
assert other.torch_stop() == 6
other.torch_tear_down()
gpu.synchronise()
work(5, b"ours")
other.torch_start()
work(1, b"theirs")
assert other.torch_stop() == 1
work(5, b"ours")
""")
    assert calls(recording) == {"between": 3, "ours": 10}
    recording.assert_nothing_lost()


def test_a_tool_may_resume_by_asking_for_a_dump(cuda):
    recording = cuda.record_python(f"""{PRELUDE}
other.torch_start()
other.torch_suspend()
work(3, b"between")
other.resume_with_dump()
work(4, b"theirs")
assert other.torch_stop() == 4
""")
    assert calls(recording) == {"between": 3}


@pytest.mark.parametrize("tool", ["torch", "jax"])
def test_a_graph_goes_on_working_whoever_records_it(cuda, tool):
    recording = cuda.record_python(f"""{PRELUDE}
stream = gpu.new_stream()
graph = gpu.capture(stream, lambda: [gpu.spin(0.1, stream) for _ in range(10)])
for _ in range(20):
    gpu.replay(graph, stream)
    other.{tool}_start()
    gpu.replay(graph, stream)
    gpu.synchronise()
    assert other.{tool}_stop() == 10
gpu.replay(graph, stream)
gpu.synchronise()
""")
    assert calls(recording) == {"spin": 210}
    assert recording.totals["kernel_ns"] == pytest.approx(21 * MS, rel=0.1)
    recording.assert_nothing_lost()


def among_threads(turn, turns):
    """All share one core, so that threads stand still in the middle of their callbacks."""
    return f"""
import os
os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
{PRELUDE}
import cuflame, threading
def launch():
    gpu.attach()
    while going:
        gpu.spin(0.001)
going = True
threads = [threading.Thread(target=launch) for _ in range(3)]
[thread.start() for thread in threads]
try:
    for _ in range({turns}):
        {turn}
        time.sleep(0.005)
finally:
    going = False
[thread.join() for thread in threads]
gpu.synchronise()
"""


@pytest.mark.parametrize(("tool", "options"), [("torch", ()), ("torch", ("--budget", "1")), ("jax", ())])
def test_threads_may_launch_meanwhile(cuda, tool, options):
    turn = f"other.{tool}_start(); work(2, b'theirs'); assert other.{tool}_stop() >= 2"
    recording = cuda.record_python(among_threads(turn, 30), options=options)
    print(recording.summary["losses"], recording.totals)
    assert list(calls(recording)) == ["spin"]
    assert recording.warnings == []


@pytest.mark.parametrize(
    "turn",
    ["with cuflame.paused(): time.sleep(0.1)", "other.torch_start(); other.torch_stop()"],
    ids=["pause", "hand-over"],
)
def test_a_thread_that_is_blocked_in_a_launch_as_records_go_off_is_recorded_again(cuda, turn):
    source = f"""{PRELUDE}
import cuflame, threading
counts = []
def launch():
    gpu.attach()
    stream = gpu.new_stream()
    while going:
        gpu.spin(1, stream)
    with cuflame.profile() as p:
        work(5, b"spin")
    counts.append(p.summary().totals.kernels)
going = True
thread = threading.Thread(target=launch)
thread.start()
time.sleep(0.3)
{turn}
going = False
thread.join()
assert counts == [5], counts
"""
    cuda.record_python(source, FAKE_CUDA_QUEUE_MS=20, FAKE_CUDA_DAWDLE_MS=20)


def test_a_launch_may_write_to_a_buffer_that_a_forced_flush_has_given_back(stand_in):
    source = f"""{PRELUDE}
for _ in range(3):
    gpu.spin(3000 * (not _), gpu.new_stream())  # it outlasts the wait before a hand-over
    other.torch_start()
    gpu.spin(1, name=b"theirs")
    assert other.torch_stop() == 1
    work(5, b"ours")
"""
    # What is freed is then unmapped.
    recording = stand_in.record_python(source, FAKE_CUDA_LATE_WRITE=1, MALLOC_MMAP_THRESHOLD_=8192)
    assert calls(recording)["ours"] == 15


def test_threads_may_launch_while_it_pauses(cuda):
    recording = cuda.record_python(among_threads("with cuflame.paused(): pass", 60))
    assert list(calls(recording)) == ["spin"]
    assert recording.warnings == []


def test_threads_may_launch_while_it_stops_and_starts(cuda):
    turn = "[(cuflame.start(), time.sleep(0.001), cuflame.stop(timeout=1)) for _ in range(5)]"
    assert cuda.run_python(among_threads(turn, 12)).stderr == ""


def test_what_is_kept_for_such_threads_does_not_pile_up(stand_in):
    source = f"""{PRELUDE}
import cuflame
with cuflame.profile():
    pass
cupti, libc, handle = ctypes.CDLL("libcupti.so.13"), ctypes.CDLL(None), ctypes.c_void_p()
class Heap(ctypes.Structure):
    _fields_ = [("before", ctypes.c_int * 7), ("in_use", ctypes.c_int), ("after", ctypes.c_int * 2)]
libc.mallinfo.restype = Heap
def growth():
    before = libc.mallinfo().in_use
    for _ in range(9000):
        assert cupti.cuptiSubscribe(ctypes.byref(handle), libc.getpid, None) == 0
        assert cupti.cuptiUnsubscribe(handle) == 0
    return libc.mallinfo().in_use - before
print(growth(), growth())
"""
    first, second = map(int, stand_in.run_python(source).stdout.split())
    assert abs(second) < first / 4


@pytest.mark.parametrize(
    "turn",
    [
        "launch_in(0.1); other.torch_start(); other.torch_stop()",
        "other.torch_start(); launch_in(0.3); other.torch_stop()",
    ],
    ids=["before", "after"],
)
def test_a_launch_at_the_edge_of_a_gap_is_not_taken_for_records_that_stop(stand_in, turn):
    source = f"""{PRELUDE}
import threading
def launch_in(seconds):
    threading.Timer(seconds, lambda: (gpu.attach(), work(1, b"ours"))).start()
work(1, b"ours")
for _ in range(3):  # rounds without a record
    time.sleep(0.1)
    gpu.synchronise()
{turn}
"""
    recording = stand_in.record_python(source, FAKE_CUDA_DAWDLE_MS=200)
    assert recording.warnings == []


@pytest.mark.parametrize("tool", ["torch", "jax"])
@pytest.mark.parametrize("lateness", [1, 2])
def test_a_buffer_that_is_left_behind_takes_nobodys_records(stand_in, tool, lateness):
    source = f"""{PRELUDE}
for _ in range(3):
    other.{tool}_start()
    work(7, b"theirs")
    assert other.{tool}_stop() == 7
    work(5, b"ours")
"""
    recording = stand_in.record_python(source, FAKE_CUDA_LATE_BUFFER=lateness)
    assert calls(recording) == {"ours": 15}
    recording.assert_nothing_lost()


def test_a_tool_that_runs_to_the_end_leaves_a_profile_that_says_so(cuda):
    recording = cuda.record_python(f"{PRELUDE}; other.torch_start(); work(3, b'theirs'); time.sleep(0.2)")
    assert (recording.totals["kernels"], recording.summary["paused_ns"] > 200 * MS) == (0, True)
    assert "another profiler" in " ".join(recording.process.stderr.split())


def test_blocks_of_python_and_another_tool_take_turns(cuda):
    cuda.run_python(f"""{PRELUDE}
import cuflame, warnings
warnings.simplefilter("error")
def count():
    with cuflame.profile() as p:
        work(2, b"ours")
    return p.summary().totals.kernels
assert count() == 2
other.torch_start()
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    assert count() == 0
assert "another tool" in str(caught[0].message)
assert other.torch_stop() == 2
assert count() == 2
with cuflame.profile() as outer:
    other.torch_start()
    with cuflame.paused():
        work(1, b"theirs")
    work(1, b"theirs")
    assert other.torch_stop() == 2
    assert count() == 2
assert outer.summary().totals.kernels == 2 and outer.summary().paused_ns > 0
""")


@pytest.mark.parametrize(
    ("variable", "program", "name"),
    [
        ("NSYS_PROFILING_SESSION_ID", "nsys", "Nsight Systems"),
        ("NV_COMPUTE_PROFILER_PERFWORKS_DIR", "ncu", "Nsight Compute"),
        ("NV_SANITIZER_INJECTION_PORT_BASE", "compute-sanitizer", "compute-sanitizer"),
    ],
)
def test_it_stands_down_for_nvidias_tools_on_either_side(stand_in, variable, program, name):
    job = [sys.executable, stand_in.script("gpu.attach(); gpu.spin(1); print('done')")]
    outside = stand_in.record(*job, **{variable: "1"})
    inside = stand_in.record("env", f"{variable}=1", *job)
    tool = stand_in.folder / program  # which puts its own library in the place of ours
    tool.write_text('#!/bin/sh\nunset CUDA_INJECTION64_PATH\nexec "$@"\n')
    tool.chmod(0o755)
    for recording in (outside, inside, stand_in.record(tool, *job)):
        (line,) = recording.process.stderr.splitlines()
        assert (name in line, recording.process.stdout) == (True, "done\n")
        assert not list(recording.folder.glob("*.json"))


@pytest.mark.parametrize("wait", [0, 3])
def test_records_that_stop_are_noticed_and_counted(stand_in, wait):
    source = f"""{LOAD}gpu.attach()
work(5, b"seen")
time.sleep(0.5)
work(40, b"unseen")
time.sleep({wait})
if {wait}:
    os.write(2, b"still running\\n")
"""
    recording = stand_in.record_python(source, FAKE_CUDA_NO_RECORDS_AFTER=5)
    lines = recording.process.stderr.splitlines()
    assert "records have stopped" in lines[0]
    assert (lines[1] == "still running") == bool(wait)
    assert (recording.totals["kernels"], recording.summary["losses"]["unrecorded"]) == (5, 40)


def test_a_long_kernel_and_a_long_capture_are_not_taken_for_that(cuda):
    recording = cuda.record_python(f"""{LOAD}gpu.attach()
stream = gpu.new_stream()
gpu.capture(stream, lambda: [gpu.spin(1, stream) for _ in range(10)])
time.sleep(2.5)
gpu.spin(3000)
time.sleep(0.4)
work(3, b"behind")
""")
    assert recording.warnings == []
    recording.assert_nothing_lost()


def test_tools_that_share_cupti_keep_their_own_handles_and_the_rest_is_marked(stand_in):
    recording = stand_in.record_python(f"""{PRELUDE}
import struct
cupti = ctypes.CDLL("libcupti.so.13")
work(3, b"ours")
first, second = ctypes.c_void_p(), ctypes.c_void_p()
for handle in first, second:
    assert cupti.cuptiSubscribe_v2(ctypes.byref(handle), 1, None, struct.pack("<Q24xB7x", 40, 1)) == 0
for handle in first, first, second:
    assert cupti.cuptiEnableCallback(1, handle, 1, 307) == 0
def enabled():
    return [ctypes.c_int.from_address(handle.value).value for handle in (first, second)]
assert enabled() == [2, 1]
assert cupti.cuptiUnsubscribe(first) == 0
assert enabled() == [-1, 1]
os.write(2, b"one is left\\n")
assert cupti.cuptiUnsubscribe(second) == 0
work(200, b"lost")
""")
    (warning,) = recording.warnings
    assert "Cuspy" in warning
    assert recording.process.stderr.startswith("one is left")
    assert calls(recording) == {"ours": 3}
    assert recording.summary["paused_ns"] > 200 * MS


@pytest.mark.full
def test_cupti_is_taken_back_after_a_last_call_that_found_the_lock_held(stand_in, tmp_path):
    slow = "#include <unistd.h>\n__attribute__((constructor)) static void wait(void) { sleep(7); }"
    execute(["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "libcurl.so.4"], input=slow)
    source = f"""{PRELUDE}
import contextlib, cuflame._recording, threading
def hold_the_lock():
    with contextlib.suppress(OSError):
        cuflame._recording.open_recording("", push="unix:{tmp_path}/nobody")
other.torch_start()
other.torch_suspend()
other.torch_resume()
cupti = ctypes.CDLL("libcupti.so.13")
work(1, b"theirs")
gpu.spin(3000)
cupti.cuptiActivityDisable(10)
holder = threading.Timer(0.2, hold_the_lock)
holder.start()
cupti.cuptiActivityFlushAll(1)
holder.join()
work(5, b"ours")
"""
    libraries = f"{BUILD}/fake_cuda:{tmp_path}"
    recording = stand_in.record_python(source, FAKE_CUDA_DAWDLE_MS=600, LD_LIBRARY_PATH=libraries)
    assert calls(recording) == {"ours": 5}

"""Host calls, idle time and exposed time."""

import json
import sys

import pytest
from harness import MIB, MS, cuflame, frame_at, under


def by_name(rows):
    return {row["name"]: row for row in rows}


def assert_adds_up(summary):
    (gpu,), (process,) = summary["gpus"], summary["processes"]
    # An operation's time comes from the GPU's clock, and may lie a little outside the recording.
    assert gpu["busy_ns"] + gpu["idle_ns"] == pytest.approx(process["recorded_ns"], abs=MS // 10)
    working = [row for row in gpu["exposed"] if row["active"] != ["call"]]
    assert sum(row["ns"] for row in working) == sum(row["with_waits_ns"] for row in working) == gpu["busy_ns"]


def test_a_sleep_before_a_launch_is_idle_time_at_that_launch(cuda):
    script = cuda.script("""
import time
gpu.attach()
before = time.perf_counter_ns()
gpu.spin(0.001)
gpu.synchronise()
time.sleep(0.02)
gpu.spin(1)  # late
gpu.synchronise()
print(time.perf_counter_ns() - before)
""")
    recording = cuda.record(sys.executable, script)
    idle = recording.stacks("--metric", "idle")
    late = under(idle, frame_at(script, "<module>", "# late"), "cuLaunchKernel", "[stall]")
    print(f"idle at the launch: {late} ns")
    assert 20 * MS <= late < int(recording.process.stdout) - MS
    assert_adds_up(recording.summary)
    recording.assert_nothing_lost()


def test_a_stall_names_the_lines_before_and_after_it(cuda):
    script = cuda.script("""
import time
gpu.attach()
stream = gpu.new_stream()
def launch(ms):
    gpu.driver.cuLaunchKernel(*gpu.launch_arguments(ms, stream))  # first
for _ in range(5):
    launch(1)
    time.sleep(0.03)
    gpu.driver.cuLaunchKernel(*gpu.launch_arguments(1, stream))  # second
gpu.synchronise()
""")
    summary = cuda.record(sys.executable, script).summary
    first, second = frame_at(script, "launch", "# first"), frame_at(script, "<module>", "# second")
    gap = by_name(summary["gaps"])[f"stalls after {first}, before {second}"]
    assert gap["calls"] == 5
    assert gap["min_ns"] > 20 * MS
    finding = summary["findings"][0]
    assert (finding["kind"], finding["name"], finding["count"]) == ("starved", second, 5)
    assert first in finding["evidence"]


def test_work_that_was_queued_in_time_is_not_to_blame(cuda):
    script = cuda.script("""
gpu.attach()
gpu.spin(500)
for _ in range(200):
    gpu.spin(0.01)  # queued
gpu.synchronise()
""")
    recording = cuda.record(sys.executable, script)
    assert under(recording.stacks("--metric", "idle"), frame_at(script, "<module>", "# queued")) == 0
    assert recording.summary["findings"] == []
    assert_adds_up(recording.summary)


def test_a_long_wait_counts_both_ways(cuda):
    recording = cuda.record_python("gpu.attach(); gpu.spin(1500); gpu.synchronise()")
    summary = recording.summary
    exposed = {tuple(row["active"]): row for row in summary["gpus"][0]["exposed"]}
    wait = by_name(summary["calls"])["cuCtxSynchronize"]
    assert wait["calls"] == 1
    assert exposed["kernel",]["ns"] > 1000 * MS
    assert exposed["kernel", "call"]["with_waits_ns"] > 1000 * MS
    assert exposed["kernel", "call"]["with_waits_ns"] + exposed["call",]["with_waits_ns"] >= wait["total_ns"]
    assert_adds_up(summary)


def test_nccl_kernels_are_communication_and_compute_hides_them(cuda):
    script = cuda.script("""
gpu.attach()
own, other = gpu.new_stream(), gpu.new_stream()
gpu.kernel(b"ncclDevKernel_AllReduce")
gpu.spin(400, own)
gpu.spin(20, other, b"ncclDevKernel_AllReduce")
gpu.synchronise()
for _ in range(10):
    gpu.driver.cuLaunchKernel(*gpu.launch_arguments(30, other, b"ncclDevKernel_AllReduce"))  # exposed
gpu.synchronise()
""")
    summary = cuda.record(sys.executable, script).summary
    (gpu,) = summary["gpus"]
    assert gpu["communication_ns"] == pytest.approx(320 * MS, rel=0.02)
    assert gpu["exposed_communication_ns"] == pytest.approx(300 * MS, rel=0.02)
    (finding,) = summary["findings"]
    assert (finding["kind"], finding["name"]) == ("communication", frame_at(script, "<module>", "# exposed"))


def test_calls_have_the_name_that_the_program_used(cuda):
    script = cuda.script("""
import ctypes
gpu.attach()
runtime = gpu.runtime()
address, pageable, size = ctypes.c_void_p(), ctypes.create_string_buffer(8 << 20), ctypes.c_size_t(8 << 20)
assert runtime.cudaMalloc(ctypes.byref(address), size) == 0  # allocate
for _ in range(3):
    assert runtime.cudaMemcpyAsync(address, pageable, size, 1, None) == 0  # copy
gpu.call("cuMemsetD8Async", address, 0, size, None)
assert runtime.cudaDeviceSynchronize() == 0
assert runtime.cudaFree(address) == 0
""")
    recording = cuda.record(sys.executable, script)
    summary = recording.summary
    assert {row["name"]: row["calls"] for row in summary["calls"]} == {
        "cudaMalloc": 1,
        "cudaMemcpyAsync": 3,
        "cuMemsetD8Async": 1,
        "cudaDeviceSynchronize": 1,
        "cudaFree": 1,
    }
    copy = frame_at(script, "<module>", "# copy")
    assert by_name(summary["call_sites"])[f"cudaMemcpyAsync (pageable) at {copy}"]["calls"] == 3
    assert (
        recording.stacks("--metric", "bytes")[copy, "cudaMemcpyAsync", "[GPU] memcpy HtoD pageable"]
        == 24 * MIB
    )
    assert recording.stacks("--metric", "alloc") == {
        (frame_at(script, "<module>", "# allocate"), "cudaMalloc"): 8 * MIB
    }
    assert sum(recording.stacks("--metric", "host-time").values()) == summary["totals"]["host_ns"]
    assert any(row["active"] == ["htod"] and row["ns"] for row in summary["gpus"][0]["exposed"])


def test_a_pause_is_not_idle_time(cuda):
    recording = cuda.record_python("""
import time, cuflame
gpu.attach()
gpu.spin(1)
with cuflame.paused():
    time.sleep(0.3)
gpu.spin(1)
gpu.synchronise()
""")
    assert under(recording.stacks("--metric", "idle"), "[stall]") == 0
    assert_adds_up(recording.summary)


def test_processes_that_share_a_gpu_are_told_so(cuda):
    child = cuda.script("gpu.attach(); gpu.spin(1); gpu.synchronise()", "child.py")
    recording = cuda.record_python(f"""
import subprocess, sys
gpu.attach(); gpu.spin(1); gpu.synchronise()
subprocess.run([sys.executable, "{child}"], check=True)
""")
    assert [gpu["shared_with"] for gpu in recording.summary["gpus"]] == [1, 1]
    assert "Processes share a GPU" in recording.process.stderr
    one = next(recording.folder.glob("cuflame-*.json"))
    assert "share a GPU" not in cuflame("summary", one).stdout
    later = cuda.record(sys.executable, child)
    merged = json.loads(cuflame("summary", recording.folder, later.folder, "--json").stdout)
    assert sorted(gpu["shared_with"] for gpu in merged["gpus"]) == [0, 1, 1]

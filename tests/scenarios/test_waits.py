"""Host calls, idle time and exposed time."""

import json
import sys

import pytest
from harness import MIB, MS, cuflame, frame_at, job_source, under


def by_name(rows):
    return {row["name"]: row for row in rows}


def assert_adds_up(summary):
    (gpu,), (process,) = summary["gpus"], summary["processes"]
    # An operation's time comes from the GPU's clock, and may lie a little outside the recording.
    assert gpu["busy_ns"] + gpu["idle_ns"] == pytest.approx(process["recorded_ns"], abs=MS // 10)
    working = [row for row in gpu["exposed"] if row["active"] != ["call"]]
    assert sum(row["ns"] for row in working) == sum(row["with_waits_ns"] for row in working) == gpu["busy_ns"]


def test_a_sleep_before_a_launch_is_idle_time_at_that_launch(cuda):
    script = cuda.script(job_source("waits/sleep"))
    recording = cuda.record(sys.executable, script)
    idle = recording.stacks("--metric", "idle")
    late = under(idle, frame_at(script, "<module>", "# late"), "cuLaunchKernel", "[stall]")
    print(f"idle at the launch: {late} ns")
    assert 20 * MS <= late < int(recording.process.stdout) - MS
    assert_adds_up(recording.summary)
    recording.assert_nothing_lost()


def test_a_stall_names_the_line_that_ran_meanwhile(cuda):
    script = cuda.script(job_source("waits/stall"))
    summary = cuda.record(sys.executable, script).summary
    line = frame_at(script, "<module>", "time.sleep")
    assert by_name(summary["gaps"])[f"idle while the host ran {line}"]["calls"] == 5
    assert (summary["findings"][0]["name"], summary["findings"][0]["count"]) == (line, 5)


def test_without_the_sampler_a_stall_names_the_lines_before_and_after_it(cuda):
    script = cuda.script(job_source("waits/stall"))
    summary = cuda.record(sys.executable, script, CUFLAME_HOOKS="-sampler").summary
    first, second = frame_at(script, "launch", "# first"), frame_at(script, "<module>", "# second")
    gap = by_name(summary["gaps"])[f"idle after {first}, until {second}"]
    assert gap["calls"] == 5
    assert gap["min_ns"] > 20 * MS
    finding = summary["findings"][0]
    assert (finding["kind"], finding["name"], finding["count"]) == ("starved", second, 5)
    assert first in finding["evidence"]


def test_work_that_was_queued_in_time_is_not_to_blame(cuda):
    script = cuda.script(job_source("waits/queued"))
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
    script = cuda.script(job_source("waits/nccl"))
    summary = cuda.record(sys.executable, script).summary
    (gpu,) = summary["gpus"]
    assert gpu["communication_ns"] == pytest.approx(320 * MS, rel=0.02)
    assert gpu["exposed_communication_ns"] == pytest.approx(300 * MS, rel=0.02)
    (finding,) = summary["findings"]
    assert (finding["kind"], finding["name"]) == ("communication", frame_at(script, "<module>", "# exposed"))


def test_calls_have_the_name_that_the_program_used(cuda):
    script = cuda.script(job_source("waits/call_names"))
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
    recording = cuda.record_python(job_source("waits/pause"))
    assert under(recording.stacks("--metric", "idle"), "[stall]") == 0
    assert_adds_up(recording.summary)


def test_processes_that_share_a_gpu_are_told_so(cuda):
    child = cuda.script("gpu.attach(); gpu.spin(1); gpu.synchronise()", "child.py")
    recording = cuda.record_python(job_source("waits/shared_gpu", child=str(child)))
    assert [gpu["shared_with"] for gpu in recording.summary["gpus"]] == [1, 1]
    assert "Processes share a GPU" in recording.process.stderr
    one = next(recording.folder.glob("cuflame-*.json"))
    assert "share a GPU" not in cuflame("summary", one).stdout
    later = cuda.record(sys.executable, child)
    merged = json.loads(cuflame("summary", recording.folder, later.folder, "--json").stdout)
    assert sorted(gpu["shared_with"] for gpu in merged["gpus"]) == [0, 1, 1]

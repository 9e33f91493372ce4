"""Another profiler gets CUPTI as it starts, and gives it back as it stops. Each sees all of its own time."""

import json
import sys
from itertools import product

import pytest
from harness import BUILD, MS, cuflame, execute, job_source

WAYS = ["bound before", "bound lazily", "loaded later"]


def calls(recording):
    return {row["name"]: row["calls"] for row in recording.summary["kernels"]}


@pytest.mark.parametrize(("way", "tool"), [*product(WAYS, ["torch", "jax"]), ("loaded later", "proton")])
def test_both_are_exact_and_the_gap_is_marked(cuda, tool, way):
    recording = cuda.record_python(job_source("other_tools/turns", tool=tool, way=way))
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
    recording = cuda.record_python(job_source("other_tools/suspended"))
    assert calls(recording) == {"between": 3, "ours": 10}
    recording.assert_nothing_lost()


def test_a_tool_may_resume_by_asking_for_a_dump(cuda):
    recording = cuda.record_python(job_source("other_tools/dump"))
    assert calls(recording) == {"between": 3}


@pytest.mark.parametrize("tool", ["torch", "jax"])
def test_a_graph_goes_on_working_whoever_records_it(cuda, tool):
    recording = cuda.record_python(job_source("other_tools/graph", tool=tool))
    assert calls(recording) == {"spin": 210}
    assert recording.totals["kernel_ns"] == pytest.approx(21 * MS, rel=0.1)
    recording.assert_nothing_lost()


def among_threads(turn, turns):
    return job_source("other_tools/among_threads", turn=turn, turns=turns)


@pytest.mark.parametrize(("tool", "options"), [("torch", ()), ("torch", ("--budget", "1")), ("jax", ())])
def test_threads_may_launch_meanwhile(cuda, tool, options):
    recording = cuda.record_python(among_threads(tool, 30), options=options)
    print(recording.summary["losses"], recording.totals)
    assert list(calls(recording)) == ["spin"]
    assert recording.warnings == []


@pytest.mark.parametrize("turn", ["pause", "hand-over"])
def test_a_thread_that_is_blocked_in_a_launch_as_records_go_off_is_recorded_again(cuda, turn):
    source = job_source("other_tools/blocked_launch", turn=turn)
    cuda.record_python(source, FAKE_CUDA_QUEUE_MS=20, FAKE_CUDA_DAWDLE_MS=20)


def test_a_launch_may_write_to_a_buffer_that_a_forced_flush_has_given_back(stand_in):
    source = job_source("other_tools/late_write")
    # What is freed is then unmapped.
    recording = stand_in.record_python(source, FAKE_CUDA_LATE_WRITE=1, MALLOC_MMAP_THRESHOLD_=8192)
    assert calls(recording)["ours"] == 15


def test_threads_may_launch_while_it_pauses(cuda):
    recording = cuda.record_python(among_threads("pause", 60))
    assert list(calls(recording)) == ["spin"]
    assert recording.warnings == []


def test_threads_may_launch_while_it_stops_and_starts(cuda):
    assert cuda.run_python(among_threads("restart", 12)).stderr == ""


def test_what_is_kept_for_such_threads_does_not_pile_up(stand_in):
    source = job_source("other_tools/quarantine")
    first, second = map(int, stand_in.run_python(source).stdout.split())
    assert abs(second) < first / 4


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_launch_at_the_edge_of_a_gap_is_not_taken_for_records_that_stop(stand_in, when):
    source = job_source("other_tools/edge_of_gap", when=when)
    recording = stand_in.record_python(source, FAKE_CUDA_DAWDLE_MS=200)
    assert recording.warnings == []


@pytest.mark.parametrize("tool", ["torch", "jax"])
@pytest.mark.parametrize("lateness", [1, 2])
def test_a_buffer_that_is_left_behind_takes_nobodys_records(stand_in, tool, lateness):
    source = job_source("other_tools/late_buffer", tool=tool)
    recording = stand_in.record_python(source, FAKE_CUDA_LATE_BUFFER=lateness)
    assert calls(recording) == {"ours": 15}
    recording.assert_nothing_lost()


def test_a_tool_that_runs_to_the_end_leaves_a_profile_that_says_so(cuda):
    recording = cuda.record_python(job_source("other_tools/never_stops"))
    assert (recording.totals["kernels"], recording.summary["paused_ns"] > 200 * MS) == (0, True)
    assert "another profiler" in " ".join(recording.process.stderr.split())


def test_blocks_of_python_and_another_tool_take_turns(cuda):
    cuda.run_python(job_source("other_tools/blocks"))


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
    source = job_source("other_tools/records_stop", wait=wait)
    recording = stand_in.record_python(source, FAKE_CUDA_NO_RECORDS_AFTER=5)
    lines = recording.process.stderr.splitlines()
    assert "records have stopped" in lines[0]
    assert (lines[1] == "still running") == bool(wait)
    assert (recording.totals["kernels"], recording.summary["losses"]["unrecorded"]) == (5, 40)


def test_a_long_kernel_and_a_long_capture_are_not_taken_for_that(cuda):
    recording = cuda.record_python(job_source("other_tools/long_kernel"))
    assert recording.warnings == []
    recording.assert_nothing_lost()


def test_tools_that_share_cupti_keep_their_own_handles_and_the_rest_is_marked(stand_in):
    recording = stand_in.record_python(job_source("other_tools/shared"))
    (warning,) = recording.warnings
    assert "Cuspy" in warning
    assert recording.process.stderr.startswith("one is left")
    assert calls(recording) == {"ours": 3}
    assert recording.summary["paused_ns"] > 200 * MS


@pytest.mark.full
def test_cupti_is_taken_back_after_a_last_call_that_found_the_lock_held(stand_in, tmp_path):
    slow = "#include <unistd.h>\n__attribute__((constructor)) static void wait(void) { sleep(7); }"
    execute(["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "libcurl.so.4"], input=slow)
    source = job_source("other_tools/lock_held", folder=str(tmp_path))
    libraries = f"{BUILD}/fake_cuda:{tmp_path}"
    recording = stand_in.record_python(source, FAKE_CUDA_DAWDLE_MS=600, LD_LIBRARY_PATH=libraries)
    assert calls(recording) == {"ours": 5}


def test_they_take_turns_though_cuda_started_within_a_pause(cuda):
    recording = cuda.record_python(job_source("other_tools/first_paused"))
    assert (calls(recording), recording.warnings) == ({"ours": 4}, [])

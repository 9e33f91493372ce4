"""Starting, stopping and dying: the program is unharmed, and the files say what happened."""

import json
import signal
import subprocess
import sys

import pytest
from harness import (
    BARE_CLIENT,
    CUFLAME,
    LIBRARY,
    Recording,
    cuflame,
    execute,
    frame_at,
    job_source,
    under,
    wait_for,
)


def run_unlaunched(cuda, script, **variables):
    folder = cuda.new_folder()
    env = cuda.environment(CUFLAME_OUTPUT=folder, LIBCUFLAME=LIBRARY, **variables)
    return Recording(folder, execute([sys.executable, script], env=env))


def test_injection_needs_no_launcher(cuda):
    script = cuda.script("gpu.attach(); gpu.spin(1); gpu.synchronise()")
    recording = run_unlaunched(cuda, script, CUDA_INJECTION64_PATH=LIBRARY)
    assert (recording.process.stdout, recording.process.stderr) == ("", "")
    assert recording.totals["kernels"] == 1
    (folded,) = recording.folder.glob("*.folded")
    assert folded.read_text() == cuflame("export", recording.folder).stdout
    assert len(list(recording.folder.iterdir())) == 2


def test_loading_late_sees_an_older_context_and_graph(cuda):
    script = cuda.script(job_source("lifecycle/load_late"))
    recording = run_unlaunched(cuda, script)
    counts = recording.stacks("--metric", "count")
    assert under(counts, frame_at(script, "<module>", "# graph")) == 1000
    assert under(counts, frame_at(script, "<module>", "# plain")) == 10
    assert recording.totals["kernels"] == 1010
    recording.assert_nothing_lost()


def test_each_start_begins_a_new_profile(cuda):
    script = cuda.script(job_source("lifecycle/restart"))
    files = [Recording(path) for path in run_unlaunched(cuda, script).folder.glob("*.json")]
    assert sorted(file.totals["kernels"] for file in files) == [1, 2, 3]
    for file in files:
        file.assert_nothing_lost()


def test_another_subscriber_costs_one_warning(cuda):
    script = cuda.script(job_source("lifecycle/other_subscriber"))
    counts = cuda.folder / "bare.json"
    recording = run_unlaunched(cuda, script, CUDA_INJECTION64_PATH=BARE_CLIENT, BARE_CLIENT_OUTPUT=counts)
    assert recording.process.stdout == "done\n"
    (warning,) = recording.process.stderr.splitlines()
    assert "another tool is using CUPTI" in warning
    assert json.loads(counts.read_text())["kernels"] == 1
    assert not recording.folder.exists()


def test_no_cupti_costs_one_warning(cuda):
    source = "gpu.attach(); gpu.spin(1); gpu.synchronise(); print('done'); raise SystemExit(7)"
    recording = cuda.record_python(source, status=7, CUFLAME_CUPTI=cuda.folder / "libcupti.so")
    assert recording.process.stdout == "done\n"
    (warning,) = recording.process.stderr.splitlines()
    assert "cannot load the CUPTI" in warning


def test_a_process_that_never_uses_the_gpu_writes_nothing(cuda):
    for source, reason in [("gpu.attach()", "ran no kernel"), ("", "no process started CUDA")]:
        recording = cuda.record_python(source)
        assert [path.name for path in recording.folder.iterdir()] == ["report.html"]
        (explanation,) = recording.process.stderr.splitlines()
        assert reason in explanation


def test_children_are_followed_each_with_its_own_files(cuda):
    recording = cuda.record_python(job_source("lifecycle/children"))
    assert recording.totals["kernels"] == 3
    assert len(list(recording.folder.glob("*.json"))) == len(list(recording.folder.glob("*.folded"))) == 3
    assert "Saved 3 profiles" in recording.process.stderr
    recording.assert_nothing_lost()


def test_a_forked_child_neither_hangs_nor_writes(cuda):
    recording = cuda.record_python(job_source("lifecycle/forked_child"))
    assert (recording.totals["kernels"], len(recording.summary["processes"])) == (2, 1)
    recording.assert_nothing_lost()


def test_a_kernel_in_flight_at_exit_is_accounted_for(cuda):
    recording = cuda.record_python("gpu.attach(); gpu.spin(1); gpu.synchronise(); gpu.spin(3000)")
    totals = recording.totals
    print(totals)
    assert totals["kernels"] + totals["dropped"] == 2
    assert totals["kernels"] >= 1
    assert ("still running" in recording.process.stderr) == (totals["dropped"] == 1)


@pytest.mark.parametrize("how", ["_exit", "_Exit", "quick_exit"])
def test_ending_at_once_without_exit_handlers_loses_nothing(cuda, how):
    source = f"import ctypes; gpu.attach(); gpu.spin(1); gpu.synchronise(); ctypes.CDLL(None).{how}(3)"
    recording = cuda.record_python(source, status=3)
    assert recording.totals["kernels"] == 1
    recording.assert_nothing_lost()


@pytest.mark.parametrize("how", ["execv", "execvp", "execve", "execl", "execlp", "execle"])
def test_exec_loses_nothing(cuda, how):
    source = job_source("lifecycle/exec", how=how)
    recording = cuda.record_python(source)
    assert (recording.totals["kernels"], len(recording.summary["processes"])) == (200, 2)
    recording.assert_nothing_lost()


@pytest.mark.parametrize("is_killed", [False, True])
def test_recording_goes_on_after_an_exec_that_fails(stand_in, is_killed):
    source = job_source("lifecycle/failed_exec", is_killed=is_killed)
    recording = stand_in.record_python(source, status=-9 if is_killed else 0)
    assert (recording.totals["kernels"], recording.summary["processes"][0]["complete"]) == (2, not is_killed)


@pytest.mark.parametrize("launched", [True, False], ids=["run", "alone"])
@pytest.mark.parametrize("when", ["after", "within"])
def test_workers_of_a_parent_that_has_not_used_cuda_record(cuda, launched, when):
    source = job_source("lifecycle/fork_before_cuda", when=when)
    recording = cuda.record_python(source) if launched else None
    result = recording.process if launched else cuda.run_python(source)
    assert result.stdout == "[1, 1, 1, 1]\n0 1\n"
    assert "cuflame:" not in result.stderr
    assert not launched or recording.totals["kernels"] == 5


def test_a_block_before_cuda_makes_no_child_record(stand_in):
    source = job_source("lifecycle/block_before_cuda")
    assert stand_in.run_python(source).stderr == ""
    assert not (stand_in.folder / "cuflame-out").exists()


def test_a_block_that_the_driver_never_calls_says_so(stand_in):
    source = job_source("lifecycle/never_called")
    result = stand_in.run_python(source)
    assert (result.stdout, "CUDA started without calling cuflame" in result.stderr) == ("False\n", True)


def test_pythons_own_sudden_exit_loses_nothing(cuda):
    source = job_source("lifecycle/sudden_exit")
    recording = cuda.record_python(source, status=3)
    assert recording.totals["kernels"] == 2
    recording.assert_nothing_lost()


def test_a_killed_process_leaves_its_periodic_save_and_is_reported(cuda):
    script = cuda.script(
        "import time; gpu.attach(); gpu.spin(1); gpu.spin(1); gpu.synchronise(); time.sleep(300)"
    )
    recording = Recording(cuda.new_folder())
    command = [CUFLAME, "run", "-o", recording.folder, "--", sys.executable, script]
    with subprocess.Popen(command, env=cuda.environment(), stderr=subprocess.PIPE, text=True) as launcher:
        try:
            wait_for(lambda: list(recording.folder.glob("*.json")) and recording.totals["kernels"] == 2)
        finally:
            launcher.terminate()
        stderr = launcher.communicate()[1]
    assert launcher.returncode == -signal.SIGTERM
    assert "made no last save" in stderr
    assert "made no last save" in cuflame("export", recording.folder).stderr
    assert recording.totals["kernels"] == 2


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_a_pool_that_is_joined_loses_nothing(cuda, method):
    recording = cuda.record_python(job_source("lifecycle/pool", method=method))
    assert recording.totals["kernels"] == 20
    recording.assert_nothing_lost()

"""profile, start, stop and paused. Each script makes its own assertions, and any warning fails it."""

import json
import signal
import sys

from harness import Recording, execute, job_source, need


def check(cuda, source, **variables):
    result = cuda.run_python(source, PYTHONWARNINGS="error", **variables)
    assert result.stderr == ""
    return result


def test_a_block_waits_for_its_kernels_and_gives_typed_data(cuda):
    result = check(
        cuda,
        job_source("python_api/block"),
    )
    assert "20 steps of" in result.stdout
    assert Recording(cuda.folder / "saved.json").totals["kernels"] == 21
    assert sorted(path.name for path in cuda.folder.iterdir()) == ["job.py", "saved.json"]


def test_blocks_nest_under_run_and_take_only_their_own_launches(cuda):
    recording = cuda.record_python(job_source("python_api/nested"))
    assert (recording.totals["kernels"], recording.warnings) == (6, [])
    recording.assert_nothing_lost()


def test_starting_and_stopping_many_times(cuda):
    check(
        cuda,
        job_source("python_api/restarts"),
    )


def test_blocks_overlap_from_many_threads(cuda):
    check(
        cuda,
        job_source("python_api/threads"),
    )


def test_a_block_that_ends_during_a_capture_does_not_spoil_it(cuda):
    check(
        cuda,
        job_source("python_api/capture"),
    )


def test_work_that_outlasts_the_timeout_is_reported(cuda):
    check(
        cuda,
        job_source("python_api/timeout"),
    )


def test_paused_hands_cupti_to_a_tool_that_keeps_it(cuda):
    counts = cuda.folder / "bare.json"
    recording = cuda.record_python(
        job_source("python_api/paused"),
        BARE_CLIENT_OUTPUT=counts,
    )
    assert {row["name"]: row["calls"] for row in recording.summary["kernels"]} == {"before": 1, "after": 1}
    assert json.loads(counts.read_text())["kernels"] == 2
    recording.assert_nothing_lost()


def test_cupti_is_taken_back_for_a_later_recording_too(cuda):
    check(
        cuda,
        job_source("python_api/taken_back"),
        BARE_CLIENT_OUTPUT=cuda.folder / "bare.json",
    )


def test_a_native_signal_handler_may_exit_at_any_moment(stand_in):
    source = job_source("python_api/signal_exit")
    for _ in range(5):
        command = [sys.executable, stand_in.script(source)]
        execute(command, env=stand_in.environment(), cwd=stand_in.folder, status=signal.SIGALRM, timeout=60)


def test_a_native_signal_handler_may_exit_within_malloc(stand_in):
    command = [sys.executable, stand_in.script(job_source("python_api/signal_exit_in_malloc"))]
    execute(command, env=stand_in.environment(), cwd=stand_in.folder, status=signal.SIGALRM, timeout=60)


def test_a_pause_that_begins_before_cuda_does(cuda):
    recording = cuda.record_python(job_source("python_api/early_pause"))
    assert [row["name"] for row in recording.summary["kernels"]] == ["after"]
    recording.assert_nothing_lost()


def test_a_child_forked_within_a_block_leaves_it(cuda):
    check(
        cuda,
        job_source("python_api/fork"),
    )


def test_a_notebooks_cells_have_their_numbers(stand_in):
    need("IPython")
    result = stand_in.run_python(job_source("python_api/cells"), IPYTHONDIR=stand_in.folder)
    assert result.stdout == "['Cell In[2]:early:2', 'Cell In[4]:late:2']\n"

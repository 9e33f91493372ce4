"""Processes that fork, exit or are killed while they launch."""

import signal

import pytest
from harness import MS, frame_at, job_source, under
from twins import counts, figure, python, scene, unharmed

MAX_LOST_S = 2


def test_children_forked_while_threads_launch(cuda):
    recording = unharmed(cuda, scene("exits", "forks"))
    assert recording.process.stdout.count(": 0x700\n") == 20
    assert recording.process.stdout.count(": 0\n") == 10
    assert under(counts(recording), "keep_launching") == figure(recording, r"launched (\d+)")
    assert len(recording.summary["processes"]) == 1
    recording.assert_nothing_lost()


def test_pools_that_replace_their_workers_or_are_forked_after_cuda(cuda):
    source = job_source("endings/pools")
    recording = unharmed(cuda, python(cuda, source))
    assert (recording.totals["kernels"], len(recording.summary["processes"])) == (63, 4)
    recording.assert_nothing_lost()


@pytest.mark.parametrize("where", ["main", "thread"])
def test_exit_with_kernels_in_flight_and_threads_launching(cuda, where):
    recording = unharmed(cuda, scene("exits", f"exit-in-{where}"), status=7)
    stacks, summary = counts(recording), recording.summary
    assert under(stacks, "beforehand") == 100
    assert under(stacks, "keep_launching") >= 4 * 80  # what the threads had waited for
    assert under(stacks, "exit_with_kernels_in_flight") + summary["totals"]["dropped"] >= 3
    assert (summary["totals"]["unattributed"], summary["processes"][0]["complete"]) == (0, True)


def test_a_handler_that_exits_within_a_launch_is_not_held_up_by_the_flush(stand_in):
    command = scene("exits", "exit-in-handler")
    recording = unharmed(stand_in, command, status=7, warnings=1, timeout=25, FAKE_CUDA_SIGTERM_AT=150)
    assert "gave up waiting" in recording.warnings[0]  # and sooner than after the usual 30 s
    assert not recording.summary["processes"][0]["complete"]


def test_python_ends_while_its_daemon_threads_launch(cuda):
    command = python(
        cuda,
        job_source("endings/daemon_threads"),
    )
    recording = unharmed(cuda, command, status=7)
    assert under(counts(recording), frame_at(command[1], "<module>", "# beforehand")) == 100
    assert recording.totals["kernels"] > 100
    assert recording.summary["processes"][0]["complete"]


# Saves begin closer together, and reach their period after 1.5 s.
@pytest.mark.parametrize(
    ("death", "seconds"), [(signal.SIGKILL, 4), pytest.param(signal.SIGTERM, 9, marks=pytest.mark.full)]
)
def test_a_killed_process_loses_at_most_two_seconds(cuda, death, seconds):
    source = job_source("endings/killed", death=death.value, max_lost_s=MAX_LOST_S, seconds=seconds)
    recording = unharmed(cuda, python(cuda, source), status=-death)
    summary = recording.summary
    kernels = summary["totals"]["kernels"]
    print(recording.process.stderr, "saved", kernels)
    assert 0 < figure(recording, r"due (\d+)") <= kernels <= figure(recording, r"launched (\d+)")
    assert not summary["processes"][0]["complete"]
    (folded,) = recording.folder.glob("*.folded")
    assert int(folded.read_text().split()[-1]) > MS

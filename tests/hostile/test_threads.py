"""Threads that are many, brief, cancelled or unwound."""

from harness import BUILD, under
from twins import counts, figure, scene, unharmed


def test_ten_thousand_brief_threads(cuda):
    recording = unharmed(cuda, scene("threads", "brief", 10_000), FAKE_CUDA_BUFFER_PER_THREAD=1)
    assert under(counts(recording), "briefly") == recording.totals["kernels"] == 10_000
    recording.assert_nothing_lost()
    print(recording.process.stderr)
    assert cuda.real or figure(recording, r"grew by (\d+) MiB") < 100  # the real CUPTI keeps state of its own


def test_launches_from_a_threads_last_destructor(cuda):
    recording = unharmed(cuda, scene("threads", "destructors"))
    stacks = counts(recording)
    assert (under(stacks, "briefly"), under(stacks, "in_destructor")) == (100, 100)
    recording.assert_nothing_lost()


def test_exceptions_and_pthread_exit_run_every_destructor(cuda):
    recording = unharmed(cuda, scene("unwinding", "unwind"))
    assert recording.process.stdout == "destroyed 1020, caught 200\ndone\n"
    stacks = counts(recording)
    assert (under(stacks, "throw_then_exit", "in_destructor"), sum(stacks.values())) == (1020, 1220)
    recording.assert_nothing_lost()


def test_libraries_that_launch_as_they_come_and_go(cuda):
    recording = unharmed(cuda, scene("loading", "plugins", BUILD / "programs"))
    stacks = counts(recording)
    assert [under(stacks, name) for name in ("in_first", "in_second", "alongside")] == [500, 500, 500]
    assert [under(stacks, name) for name in ("on_load", "plugin_run", "on_unload")] == [200, 600, 200]
    recording.assert_nothing_lost()


# The real driver has cancellation points and threads of its own.
def test_cuflame_is_no_cancellation_point(stand_in):
    recording = unharmed(stand_in, scene("threads", "cancelled"))
    assert under(counts(recording), "work_while_cancelled") == 10
    recording.assert_nothing_lost()


def test_no_thread_that_cuflame_brings_takes_the_programs_signal(stand_in):
    recording = unharmed(stand_in, scene("threads", "sigwait"))
    assert recording.totals["kernels"] == 10
    recording.assert_nothing_lost()

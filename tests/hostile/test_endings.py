"""Processes that fork, exit or are killed while they launch."""

import signal

import pytest
from harness import MS, frame_at, under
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
    source = """
import concurrent.futures, multiprocessing
def task(number):
    gpu.attach()
    for _ in range(number):
        gpu.spin(0.001)
    gpu.synchronise()
    return number
fork = multiprocessing.get_context("fork")
pool = fork.Pool(1, maxtasksperchild=1)
print(pool.map(task, [1, 2], 1))
pool.close()
pool.join()
with concurrent.futures.ProcessPoolExecutor(1, fork) as executor:
    print(list(executor.map(task, [4, 8])))
task(16)
with fork.Pool(2) as pool:  # which ends its workers by SIGTERM
    print(pool.map(abs, range(-5, 0)))
task(32)
"""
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
        """
import threading
def launch(depth, arguments):
    return launch(depth - 1, arguments) if depth else gpu.driver.cuLaunchKernel(*arguments)
def keep_launching():
    gpu.call("cuCtxSetCurrent", gpu.context)
    arguments = gpu.launch_arguments(0.001, gpu.new_stream())
    ready.wait()
    for turn in range(1 << 30):
        launch(turn % 200, arguments)
gpu.attach()
for _ in range(100):
    gpu.spin(0.001)  # beforehand
gpu.synchronise()
ready = threading.Barrier(5)
for _ in range(4):
    threading.Thread(target=keep_launching, daemon=True).start()
ready.wait()
threading.Event().wait(0.05)
print("exiting")
raise SystemExit(7)
""",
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
    source = f"""
import os, sys, time
gpu.attach()
ends = []
while not ends or ends[-1] < ends[0] + {seconds}:
    gpu.spin(1)
    gpu.synchronise()
    ends.append(time.monotonic())
    time.sleep(0.01)
due = sum(end < ends[-1] - {MAX_LOST_S} for end in ends)
print("launched", len(ends), "due", due, file=sys.stderr)
print("dying", flush=True)
os.kill(os.getpid(), {death.value})
time.sleep(60)
"""
    recording = unharmed(cuda, python(cuda, source), status=-death)
    summary = recording.summary
    kernels = summary["totals"]["kernels"]
    print(recording.process.stderr, "saved", kernels)
    assert 0 < figure(recording, r"due (\d+)") <= kernels <= figure(recording, r"launched (\d+)")
    assert not summary["processes"][0]["complete"]
    (folded,) = recording.folder.glob("*.folded")
    assert int(folded.read_text().split()[-1]) > MS

"""Stacks that are very deep, very small, or switched."""

import pytest
from harness import frame_at, need, under
from twins import counts, python, scene, unharmed


def test_a_native_stack_ten_thousand_deep(cuda):
    recording = unharmed(cuda, scene("stacks", "deep"))
    stacks = counts(recording)
    assert (under(stacks, "main", "descend"), under(stacks, "[truncated]", "descend")) == (2, 20)
    recording.assert_nothing_lost()


def test_a_python_stack_ten_thousand_deep(cuda):
    command = python(
        cuda,
        """
import sys, threading
def descend(depth):
    if depth % 2000 == 0:
        gpu.spin(0.001)  # launch
    return descend(depth + 1) if depth < 10_000 else depth
def work():
    gpu.attach()
    print(descend(0))
    gpu.synchronise()
sys.setrecursionlimit(11_000)
threading.stack_size(64 << 20)
threading.Thread(target=work).start()
""",
    )
    recording = unharmed(cuda, command)
    stacks, launch = counts(recording), frame_at(command[1], "descend", "# launch")
    assert (under(stacks, launch), under(stacks, "[truncated]", launch)) == (6, 5)
    recording.assert_nothing_lost()


@pytest.mark.parametrize(("kind", "kernels"), [("small", 10), ("fiber", 11)])
def test_small_stacks(cuda, kind, kernels):
    for kib in [64] if cuda.real else [16, 24, 32, 40, 48, 64]:  # the real driver needs room of its own
        recording = unharmed(cuda, scene("stacks", kind, kib))
        assert recording.totals["kernels"] == kernels
        recording.assert_nothing_lost()
    assert under(counts(recording), {"small": "cramped", "fiber": "in_fiber"}[kind]) == 10


@pytest.mark.parametrize("kib", [16, 32])
def test_cuda_starts_on_a_small_stack(stand_in, kib):
    recording = unharmed(stand_in, scene("stacks", "small-start", kib))
    assert recording.totals["kernels"] == 10
    recording.assert_nothing_lost()


def test_greenlets_each_have_their_own_stack(cuda):
    need("greenlet")
    command = python(
        cuda,
        """
import greenlet
def through_c(depth, then):
    return next(map(through_c, [depth - 1], [then])) if depth else then()
def take_turns():
    for _ in range(20):
        gpu.spin(0.001)
        hub.switch()
def shallow():
    try:
        through_c(1, take_turns)  # shallow
    finally:
        gpu.spin(0.001)  # killed
def deep():
    through_c(20, take_turns)  # deep
gpu.attach()
hub = greenlet.getcurrent()
tasks = [greenlet.greenlet(run) for run in 10 * [shallow] + 5 * [deep]]
for _ in range(20):
    for task in tasks:
        task.switch()
    gpu.spin(0.001)  # hub
for task in tasks:
    task.throw()
gpu.synchronise()
print([task.dead for task in tasks])
""",
    )
    recording = unharmed(cuda, command)
    stacks = counts(recording)
    places = [("shallow", "# shallow"), ("deep", "# deep"), ("shallow", "# killed"), ("<module>", "# hub")]
    assert [under(stacks, frame_at(command[1], *place)) for place in places] == [200, 100, 10, 20]
    recording.assert_nothing_lost()

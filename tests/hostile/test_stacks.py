"""Stacks that are very deep, very small, or switched."""

import pytest
from harness import frame_at, job_source, need, under
from twins import counts, python, scene, unharmed


def test_a_native_stack_ten_thousand_deep(cuda):
    recording = unharmed(cuda, scene("stacks", "deep"))
    stacks = counts(recording)
    assert (under(stacks, "main", "descend"), under(stacks, "[truncated]", "descend")) == (2, 20)
    recording.assert_nothing_lost()


def test_a_python_stack_ten_thousand_deep(cuda):
    command = python(
        cuda,
        job_source("stacks/deep"),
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
        job_source("stacks/greenlets"),
    )
    recording = unharmed(cuda, command)
    stacks = counts(recording)
    places = [("shallow", "# shallow"), ("deep", "# deep"), ("shallow", "# killed"), ("<module>", "# hub")]
    assert [under(stacks, frame_at(command[1], *place)) for place in places] == [200, 100, 10, 20]
    recording.assert_nothing_lost()

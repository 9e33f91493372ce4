"""A device that is reset, faults or has no memory left, a folder that is full, and ids that wrap."""

import pytest
from harness import DRIVER_API, MIB, Recording, execute, frame_at, job_source, under
from twins import PROGRAMS, counts, injected, python, unharmed


def test_work_goes_on_after_each_device_reset(cuda):
    command = python(
        cuda,
        job_source("failures/resets"),
    )
    recording = unharmed(cuda, command)
    stacks, totals = counts(recording), recording.totals
    print(recording.summary["losses"])
    assert under(stacks, frame_at(command[1], "<module>", "# awaited")) == 30
    assert under(stacks, frame_at(command[1], "<module>", "# in flight")) + totals["dropped"] == 3
    assert (totals["alloc_bytes"], totals["live_bytes"]) == (24 * MIB, 0)


def test_a_faulting_kernel_gives_the_program_its_error(cuda):
    command = python(
        cuda,
        job_source("failures/fault", programs=str(PROGRAMS)),
    )
    recording = unharmed(cuda, command, status=7, warnings=None)
    assert recording.process.stdout == "700 700\n"  # CUDA_ERROR_ILLEGAL_ADDRESS
    assert all("CUPTI met a fatal error" in warning for warning in recording.warnings)
    totals = recording.totals
    print(recording.warnings, recording.summary["losses"])
    assert under(counts(recording), frame_at(command[1], "<module>", "# sound")) == 10
    assert totals["kernels"] + totals["dropped"] == 11 or recording.warnings


def test_a_failed_cuda_malloc_holds_no_memory(cuda):
    command = python(
        cuda,
        job_source("failures/failed_malloc"),
    )
    recording = unharmed(cuda, command)
    assert recording.process.stdout.split() == ["0", "2", "2", "0"]  # cudaErrorMemoryAllocation
    totals = recording.totals
    assert (totals["kernels"], totals["alloc_bytes"], totals["live_bytes"]) == (4, 6 * MIB, 6 * MIB)
    recording.assert_nothing_lost()


# A limit on the size of files stands for the full disk: a write is cut short, and the next one fails.


def test_a_full_folder_keeps_the_last_good_save(cuda):
    recording = unharmed(
        cuda, python(cuda, job_source("failures/full_folder", has_room_again=False)), warnings=1
    )
    assert "the profile is not saved" in recording.warnings[0]
    assert sorted(path.suffix for path in recording.folder.iterdir()) == [".folded", ".json"]
    summary = recording.summary
    assert (summary["totals"]["kernels"] <= 1, summary["processes"][0]["complete"]) == (True, False)


def test_nothing_is_lost_once_the_folder_has_room_again(cuda):
    source = job_source("failures/full_folder", has_room_again=True)
    recording = unharmed(cuda, python(cuda, source), warnings=1)
    assert recording.totals["kernels"] == 111
    recording.assert_nothing_lost()


@pytest.mark.parametrize("edge", [1 << 31, 1 << 32])
def test_every_kind_of_call_gets_the_id_at_the_wrap_in_turn(stand_in, edge):
    def work(first_id):
        recording = stand_in.record(
            *DRIVER_API, "every-call", FAKE_CUDA_FIRST_ID=first_id, FAKE_CUDA_ID_STEP=1
        )
        recording.assert_nothing_lost()
        return counts(recording), recording.totals["alloc_bytes"]

    usual = work(1)
    # An allocation, a kernel, a copy, a memset, a node's capture and a replay.
    for calls_before in (0, 1, 6, 11, 12, 120):
        assert work(edge - calls_before) == usual


@pytest.mark.full  # a GPU's ids start at 1, and take minutes to get there
@pytest.mark.parametrize("edge", [1 << 31, 1 << 32])
def test_launches_across_the_wrap(cuda, edge):
    source = job_source("failures/wrap", edge=edge)
    command, folder = python(cuda, source), cuda.new_folder()
    env = cuda.environment(FAKE_CUDA_FIRST_ID=edge - 100_000, FAKE_CUDA_ID_STEP=1, **injected(folder))
    recording = Recording(folder, execute(command, env=env, timeout=1800))
    lines = [frame_at(command[1], "<module>", comment) for comment in ("# first", "# second")]
    assert [under(counts(recording), line) for line in lines] == [1000, 1000]
    recording.assert_nothing_lost()

"""The program's descriptors are its own."""

import pytest
from harness import BUILD, job_source, under
from twins import counts, python, scene, unharmed


def test_closing_them_all_takes_the_drivers_too(cuda):
    source = job_source("descriptors/close_all")
    device = {} if cuda.real else {"LD_PRELOAD": BUILD / "programs/libhostile_device.so"}
    recording = unharmed(cuda, python(cuda, source), warnings=1, FAKE_CUDA_DESCRIPTORS=1, **device)
    assert "closed the driver's descriptors" in recording.warnings[0]
    assert (recording.totals["kernels"], recording.summary["processes"][0]["complete"]) == (100, False)


@pytest.mark.parametrize("change", ["moved", "reopened"])
def test_a_driver_that_keeps_its_device_open_elsewhere_is_still_asked(stand_in, change):
    source = job_source("descriptors/device_elsewhere", change=change)
    device = BUILD / "programs/libhostile_device.so"
    recording = stand_in.record_python(source, FAKE_CUDA_DESCRIPTORS=1, LD_PRELOAD=device)
    assert (recording.totals["kernels"], recording.warnings) == (1, [])
    recording.assert_nothing_lost()


def test_a_program_that_keeps_closing_and_opening_gets_the_lowest_numbers(stand_in):
    recording = unharmed(stand_in, scene("descriptors", "reopen"), CUFLAME_TRACE=1)
    assert recording.process.stdout == "0 surprises\ndone\n"
    assert under(counts(recording), "main", "reopen") == 100
    recording.assert_nothing_lost()


@pytest.mark.parametrize("closes_on_exec", [0, 1])
def test_no_warning_goes_into_a_file_that_took_the_number_of_stderr(stand_in, closes_on_exec):
    recording = stand_in.record(*scene("descriptors", "reuse-stderr", closes_on_exec), cwd=stand_in.folder)
    assert recording.process.stdout == "its file has 0 bytes\ndone\n"
    assert "the profile is not saved" in recording.process.stderr  # by way of the launcher


def test_a_program_that_may_write_no_file_is_not_killed_for_ours(stand_in):
    recording = stand_in.record(*scene("descriptors", "no-files"))
    assert recording.process.stdout == "done\n"
    assert "the profile is not saved" in recording.warnings[0]

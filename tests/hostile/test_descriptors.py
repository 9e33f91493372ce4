"""The program's descriptors are its own."""

import pytest
from harness import BUILD, under
from twins import counts, python, scene, unharmed


def test_closing_them_all_takes_the_drivers_too(cuda):
    source = """
import os, time
gpu.attach()
for _ in range(100):
    gpu.spin(0.01)
gpu.synchronise()
time.sleep(0.5)
os.closerange(3, 1 << 16)
files = [os.open(str(number), os.O_RDWR | os.O_CREAT) for number in range(100)]
time.sleep(0.5)
print(files, [os.fstat(file).st_size for file in files])
"""
    device = {} if cuda.real else {"LD_PRELOAD": BUILD / "programs/libhostile_device.so"}
    recording = unharmed(cuda, python(cuda, source), warnings=1, FAKE_CUDA_DESCRIPTORS=1, **device)
    assert "closed the driver's descriptors" in recording.warnings[0]
    assert (recording.totals["kernels"], recording.summary["processes"][0]["complete"]) == (100, False)


@pytest.mark.parametrize(
    "change",
    ["os.dup(device); os.close(device)", "os.close(device); time.sleep(0.3); os.open('/dev/zero', 0)"],
    ids=["moved", "reopened"],
)
def test_a_driver_that_keeps_its_device_open_elsewhere_is_still_asked(stand_in, change):
    source = f"""
import os, time
gpu.attach()
(device,) = [fd for fd in range(3, 20) if os.path.realpath(f"/proc/self/fd/{{fd}}") == "/dev/zero"]
{change}
time.sleep(0.3)
gpu.spin(0.01)
gpu.synchronise()
"""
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

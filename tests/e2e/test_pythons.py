"""Python stacks are what Python itself says, in every version. `./dev test` installs the interpreters."""

import json
import sys
from pathlib import Path

import pytest
from harness import PROGRAMS, ROOT, execute, job_source

HERE = Path(__file__).parent
LAYOUTS = ROOT / "collector/stacks/python"


def interpreter(version):
    path = Path(sys.executable) if version == "own" else ROOT / ".tools/pythons" / version / "bin/python3"
    if not path.exists():
        pytest.skip(f"needs Python {version} at {path}")
    return path


@pytest.fixture(params=["own", "3.10", "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t", "3.15", "3.15t"])
def python(request):
    return interpreter(request.param)


def check_row(python, tmp_path, *flags):
    headers = execute([python, "-c", "import sysconfig; print(sysconfig.get_path('include'))"]).stdout.strip()
    if not Path(headers, "Python.h").exists():
        pytest.skip("needs this Python's headers")
    sources = [HERE / "python_layout.c", LAYOUTS / "layout.c"]
    execute(["cc", "-D_GNU_SOURCE=1", *flags, "-I", headers, "-I", ROOT, *sources, "-o", tmp_path / "check"])
    assert execute([tmp_path / "check"]).stdout.startswith("{.minor")


def test_the_table_of_offsets_agrees_with_the_headers(python, tmp_path):
    check_row(python, tmp_path)


def test_so_does_the_free_threaded_row_that_has_no_build(tmp_path):
    check_row(interpreter("3.15"), tmp_path, "-DPy_GIL_DISABLED")


def test_stacks_equal_pythons_own(python, stand_in):
    check_stacks(stand_in.record(python, HERE / "python_stacks.py"))


def as_later_version(stand_in, script):
    """A script that makes the interpreter call itself 3.99, and then runs that one."""
    return stand_in.script(job_source("pythons/later_version", script=str(script)), "later.py")


@pytest.mark.parametrize("version", ["3.14", "3.14t", "3.15"])
def test_a_later_version_is_read_by_the_offsets_that_it_publishes(version, stand_in):
    check_stacks(stand_in.record(interpreter(version), as_later_version(stand_in, HERE / "python_stacks.py")))


def test_a_later_version_that_publishes_none_gets_one_warning(stand_in):
    script = stand_in.script("gpu.attach(); gpu.spin(1); gpu.synchronise()")
    recording = stand_in.record(interpreter("3.12"), as_later_version(stand_in, script))
    (warning,) = recording.warnings
    assert ("3.99" in warning, recording.totals["kernels"]) == (True, 1)


def check_stacks(recording):
    expected = json.loads(recording.process.stdout)
    # After the probe's caller come probe, spin, call, the CUDA call and the kernel.
    found = {
        stack[-1].removeprefix("[GPU] "): list(stack[:-5]) for stack in recording.stacks("--frames", "python")
    }
    assert len(expected) > 1000
    assert found == expected
    assert recording.warnings == []

    through_c = [
        stack for stack in recording.stacks("--frames", "all") if any(":compare:" in frame for frame in stack)
    ]
    assert len(through_c) == 2
    for stack in through_c:
        landmarks = [
            word
            for frame in stack
            for word in (":sort_in_c:", "qsort", ":compare:", ":call:")
            if word in frame
        ]
        assert list(dict.fromkeys(landmarks)) == [":sort_in_c:", "qsort", ":compare:", ":call:"]
        assert "[truncated]" not in stack


def test_labels_are_read_from_the_context(python, stand_in):
    result = execute([python, PROGRAMS / "labels.py"], env=stand_in.environment())
    assert (result.stdout, result.stderr) == ("done\n", "")


def test_daemon_threads_may_launch_while_python_ends(python, stand_in):
    script = stand_in.script(job_source("pythons/daemon_threads"))
    for _ in range(3):
        recording = stand_in.record(python, script, status=4)
        assert recording.warnings == []
        assert recording.summary["processes"][0]["complete"]


def test_an_unknown_version_has_the_api_without_labels(stand_in):
    source = job_source("pythons/unknown_version")
    assert "the label 'a' is not recorded" in stand_in.run_python(source, interpreter("3.9")).stderr


def test_an_unknown_version_gets_native_stacks_and_one_warning(stand_in):
    script = stand_in.script("gpu.attach(); gpu.spin(1); gpu.spin(1); gpu.synchronise()")
    recording = stand_in.record(interpreter("3.9"), script)
    (warning,) = recording.warnings
    assert "3.9" in warning
    assert recording.totals["kernels"] == 2
    assert all("ffi_call" in stack for stack in recording.stacks("--frames", "all"))


@pytest.mark.parametrize("seconds", [1, pytest.param(20, marks=pytest.mark.full)])
def test_sampling_survives_threads_that_start_end_recurse_and_raise(python, stand_in, seconds):
    recording = stand_in.record(python, HERE.parent / "jobs/sampler/soak.py", seconds)
    assert (recording.totals["kernels"], recording.warnings) == (int(recording.process.stdout), [])
    lines = [";".join(stack) for stack in recording.stacks("--metric", "idle")]
    assert any("[on the host];soak.py:<module>:" in line for line in lines)

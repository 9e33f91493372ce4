"""Loading, forking and exiting at the worst moment neither hangs the program nor loses work unsaid."""

import json

import pytest
from harness import BUILD, LIBRARY, MS, ROOT, cuflame, job_source

HOST = BUILD / "programs/awkward_host"


def test_a_launch_while_another_thread_holds_the_loaders_lock(stand_in):
    assert stand_in.record(HOST, "load", BUILD / "programs/libawkward_plugin.so").totals["kernels"] == 2


def test_children_forked_while_stacks_are_walked_can_load_libraries(stand_in):
    assert stand_in.record(HOST, "fork").totals["kernels"] > 1


def test_work_from_an_older_exit_handler_costs_one_warning(stand_in):
    (warning,) = stand_in.record(HOST, "late-handler").warnings
    assert "exit handler" in warning


def test_an_interpreter_that_is_loaded_later_is_found(stand_in):
    home = ROOT / ".tools/pythons/3.12"
    if not (home / "lib/libpython3.12.so").exists():
        pytest.skip(f"needs Python 3.12 at {home}")
    source = "import ctypes\nctypes.CDLL(None).launch_once(None)"
    recording = stand_in.record(HOST, "embed", home / "lib/libpython3.12.so", source, PYTHONHOME=home)
    assert any("<string>:<module>:2" in stack for stack in recording.stacks())


def test_a_first_launch_from_code_without_builtins_leaves_python_stacks_on(stand_in):
    recording = stand_in.record_python(job_source("guest/no_builtins"))
    assert {stack[0].rsplit(":", 1)[0] for stack in recording.stacks()} == {
        "job.py:<lambda>",
        "job.py:<module>",
    }


def test_a_child_forked_after_an_early_start_records(stand_in):
    source = job_source("guest/fork_after_start")
    recording = stand_in.record_python(source + "    gpu.synchronise()", LIBCUFLAME=LIBRARY)
    assert (recording.totals["kernels"], recording.warnings) == (1, [])


def test_an_unfinished_profile_claims_no_time_that_it_has_not_summed(stand_in):
    source = "import os, time; gpu.attach(); gpu.spin(1); time.sleep(2); os.kill(os.getpid(), 9)"
    recording = stand_in.record_python(source, status=-9)
    (process,) = json.loads(cuflame("export", recording.folder, "--format", "json").stdout)["processes"]
    assert process["recorded_ns"] <= max(0, process["end_ns"] - process["start_ns"] - 400 * MS)

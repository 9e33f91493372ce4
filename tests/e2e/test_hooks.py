"""CUFLAME_HOOKS switches off a way in which cuflame reaches into the program, and nothing else."""

import pytest
from harness import cuflame, frame_at, job_source, torch_python, under

HOOKS = {
    "python",
    "torch",
    "autograd",
    "modules",
    "inductor",
    "operators",
    "nvtx",
    "profilers",
    "exit",
    "sampler",
}
BUILD_ON = {
    "torch": {"autograd", "modules", "inductor", "operators"},
    "python": {"autograd", "modules", "inductor", "operators", "sampler"},
}


def hooks_of(recording):
    (process,) = recording.summary["processes"]
    return set(process["hooks"].split(",")) - {"dwarf"}  # that depends on how the libraries were built


@pytest.mark.parametrize(
    "off",
    ["", "python", *(pytest.param(name, marks=pytest.mark.full) for name in sorted(HOOKS - {"python"}))],
)
def test_each_goes_off_alone(stand_in, off):
    script = stand_in.script(job_source("hooks/all"))
    recording = stand_in.record(torch_python(), script, CUFLAME_HOOKS=off and f"-{off}")
    assert hooks_of(recording) == HOOKS - {off, *BUILD_ON.get(off, ())}
    stacks = recording.stacks("--metric", "count")
    assert under(stacks, frame_at(script, "<module>", "# backward")) == (
        0 if off in ("python", "torch") else 2
    )
    assert bool(under(stacks, "[forward at]")) == ("autograd" in hooks_of(recording))
    assert bool(under(stacks, "Linear")) == ("modules" in hooks_of(recording))
    assert bool(under(stacks, "[range] step")) == (off != "nvtx")
    assert (recording.totals["kernels"], recording.warnings) == (3, [])
    recording.assert_nothing_lost()


def test_pytorchs_go_by_the_variable_as_each_recording_begins(stand_in):
    stand_in.run_python(job_source("hooks/each_recording"), torch_python())


def test_without_the_exit_hook_a_sudden_exit_leaves_the_profile_incomplete(stand_in):
    source = "import os; gpu.attach(); gpu.spin(1); gpu.synchronise(); os._exit(0)"
    recordings = [stand_in.record_python(source, CUFLAME_HOOKS=hooks) for hooks in ("", "-exit")]
    assert [each.summary["processes"][0]["complete"] for each in recordings] == [True, False]


def test_an_unknown_name_costs_one_warning_and_the_others_count(stand_in):
    recording = stand_in.record(
        torch_python(), stand_in.script(job_source("hooks/all")), CUFLAME_HOOKS="-trch, -nvtx"
    )
    (warning,) = recording.warnings
    assert 'CUFLAME_HOOKS: unknown hook "trch"' in warning
    assert hooks_of(recording) == HOOKS - {"nvtx"}


def test_doctor_lists_those_that_are_allowed(stand_in):
    report = cuflame("doctor", env=stand_in.environment(CUFLAME_HOOKS="-torch,-mpi")).stdout
    assert "hooks: python,blas,pools,nvtx,profilers,exit,sampler,julia,dwarf\n" in report

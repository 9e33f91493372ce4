"""Real Julia, calling the stand-in's driver from an installed package. `./dev test --full` installs it."""

import json
import shutil

import pytest
from harness import BUILD, MS, ROOT, cuflame, execute, frame_at, under
from lines import KERNEL, SOURCES, users_part

pytestmark = pytest.mark.full

PACKAGE = SOURCES / "packages/Driver/a1B2c/src"
LAUNCH = frame_at(PACKAGE / "Driver.jl", "spin", "# launch")


@pytest.fixture(params=["1.10", "1.12"])
def julia(request, stand_in):
    program = ROOT / ".tools/julia" / request.param / "bin/julia"
    if not program.exists():
        pytest.skip(f"needs Julia at {program}")

    def record(*arguments, **more):
        depot = {"JULIA_LOAD_PATH": f"{PACKAGE}:@stdlib", "JULIA_DEPOT_PATH": f"{stand_in.folder}/depot:"}
        return stand_in.record(program, "--startup-file=no", *arguments, **KERNEL, **depot, **more)

    return record


def test_lines_inlined_frames_and_a_planted_synchronise(julia):
    job = SOURCES / "job.jl"
    recording = julia(job)
    stacks, summary = recording.stacks(), recording.summary
    inlined = frame_at(job, "step!", "# first"), frame_at(job, "clear_halo", "# halo")
    assert under(stacks, frame_at(job, "top-level scope", "# loop"), *inlined, LAUNCH) == 300 * MS
    assert {stack[0].split(":")[0] for stack in stacks} == {"job.jl"}
    assert {row["name"]: (row["total_ns"], row["source"]) for row in summary["lines"] if row["total_ns"]} == {
        frame_at(job, "step!", "#= interior"): (924 * MS, 'Driver.spin(interior + length("...")\')'),
        inlined[1]: (300 * MS, "Driver.spin(100)"),
        frame_at(job, "top-level scope", "# at the top"): (7000, "Driver.spin(7)"),
        frame_at(job, "top-level scope", "# timed"): (9000, "@elapsed Driver.spin(9)"),
        frame_at(job, "closure", "# in a closure"): (11000, "foreach(_ -> Driver.spin(11), [1])"),
    }
    finding = next(finding for finding in summary["findings"] if finding["kind"] == "synchronise")
    assert finding["name"] == frame_at(job, "step!", "# planted")
    assert (recording.warnings, "\njob.jl on a" in recording.process.stderr) == ([], True)
    claimed = json.loads(cuflame("summary", recording.folder, "--json", "--own", "Driver").stdout)
    assert claimed["lines"][0]["name"] == LAUNCH


def test_tasks_that_move_between_threads(julia):
    job = SOURCES / "tasks.jl"
    recording = julia("--threads=4", job)
    assert int(recording.process.stdout) > 0
    stacks = recording.stacks("--metric", "count")
    recursion = frame_at(job, "descend", "# recursion")
    in_tasks = {
        stack: count for stack, count in stacks.items() if frame_at(job, "work", "# in a task") in stack
    }
    assert {stack.count(recursion): count for stack, count in in_tasks.items()} == dict.fromkeys(
        range(1, 9), 150
    )
    assert under(stacks, frame_at(job, "macro expansion", "# in a loop of threads")) == 100
    assert under(stacks, "[truncated]") == 0
    recording.assert_nothing_lost()


def test_it_takes_the_artifacts_cupti_and_gives_way_to_a_profile(julia, stand_in):
    folder = stand_in.folder / "depot/artifacts/0123abcd/lib"
    folder.mkdir(parents=True)
    cupti = shutil.copy(BUILD / "fake_cuda/libcupti.so.13", folder)
    job = SOURCES / "profiled.jl"
    recording = julia(job, cupti)
    assert recording.process.stdout == f"1 {cupti}\n"
    assert {stack[0]: ns for stack, ns in recording.stacks().items()} == {
        frame_at(job, "top-level scope", "# before"): 1000,
        frame_at(job, "top-level scope", "# after"): 4000,
    }


def test_an_unknown_version_gets_native_frames_and_one_warning(julia, stand_in):
    liar = stand_in.folder / "liar.so"
    source = 'const char *jl_ver_string(void) { return "1.99.0"; }'
    execute(["cc", "-shared", "-xc", "-", "-o", liar], input=source)
    recording = julia(
        "-e", "using Driver; Driver.spin(1); Driver.spin(2); Driver.synchronize()", LD_PRELOAD=liar
    )
    (warning,) = recording.warnings
    assert "1.99.0" in warning
    assert under(recording.stacks("--frames", "all"), "jl_repl_entrypoint") == 3000
    assert not any("top-level" in frame for stack in recording.stacks() for frame in users_part(stack))

"""Programs in C, C++ and Fortran have lines, as Python's do."""

import gzip
import json
import random
import re
import shutil
import struct
import sys

import pytest
from harness import LIBRARY, MS, Recording, cuflame, execute, frame_at, under
from lines import KERNEL, SOURCES, assert_agrees_with_addr2line, build, users_part

SOLVER = SOURCES / "solver.c"
HEAT = SOURCES / "heat.f90"
LAYERS = SOURCES / "layers.cpp"


def assert_has_lines(recording, source=SOLVER):
    loop, halo = frame_at(source, "main", "// loop"), frame_at(source, "clear_halo", "// halo")
    assert {stack[:-2]: ns for stack, ns in recording.stacks().items()} == {
        (loop, frame_at(source, "step", "first"), halo): 100_000,
        (loop, frame_at(source, "step", "// interior")): 300_000,
        (loop, frame_at(source, "step", "// second"), halo): 200_000,
    }
    assert recording.warnings == []


def assert_has_only_names(recording):
    assert recording.stacks() == {("main", "step", "cuLaunchKernel", "[GPU] spin"): 600_000}
    recording.assert_nothing_lost()


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize(
    "flags",
    ["-gdwarf-4", "-gdwarf-5", "-gz", "-O0", "-no-pie", "-gsplit-dwarf", "-Wl,--build-id=none",
     "-Wl,--compress-debug-sections=zlib-gnu", "-Wl,--compress-debug-sections=zstd"],
)  # fmt: skip
def test_lines_and_inlined_frames(stand_in, compiler, flags):
    program = build(SOLVER, stand_in.folder, flags, compiler=compiler)
    assert_has_lines(stand_in.record(program, **KERNEL))


def test_lines_after_link_time_optimisation(stand_in):
    assert_has_lines(stand_in.record(build(SOLVER, stand_in.folder, "-flto"), **KERNEL))


@pytest.mark.parametrize("source", [SOLVER, HEAT, LAYERS], ids=lambda source: source.name)
def test_they_agree_with_addr2line(stand_in, source):
    program = build(source, stand_in.folder)
    assert len(assert_agrees_with_addr2line(stand_in.record(program, **KERNEL), program)) >= 3


def split_off(program, debug_file):
    debug_file.parent.mkdir(exist_ok=True)
    execute(["objcopy", "--only-keep-debug", program, debug_file])
    execute(["objcopy", "--strip-debug", f"--add-gnu-debuglink={debug_file}", program])


@pytest.mark.parametrize("place", ["solver.debug", ".debug/solver"])
@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_separate_debug_file_counts_only_for_its_own_build(stand_in, place, build_id):
    program = build(SOLVER, stand_in.folder, f"-Wl,--build-id={build_id}")
    split_off(program, stand_in.folder / place)
    assert_has_lines(stand_in.record(program, **KERNEL))

    other = build(SOLVER, stand_in.folder, f"-Wl,--build-id={build_id}", "-O1", name="other")
    split_off(other, stand_in.folder / place)
    recording = stand_in.record(program, **KERNEL)
    assert_has_only_names(recording)
    (warning,) = recording.warnings
    assert "of another build" in warning

    (stand_in.folder / place).unlink()
    recording = stand_in.record(program, **KERNEL)
    assert_has_only_names(recording)
    assert recording.warnings == []


def test_a_program_without_symbols_gets_its_names_from_the_debug_file(stand_in):
    program = build(SOLVER, stand_in.folder)
    split_off(program, stand_in.folder / "solver.debug")
    execute(["strip", "--keep-section=.gnu_debuglink", program])
    assert_has_lines(stand_in.record(program, **KERNEL))


def section_of(program, name):
    listing = execute(["readelf", "--sections", "--wide", program]).stdout
    return [int(word, 16) for word in re.search(rf"\{name} +\w+ +\w+ (\w+) (\w+)", listing).groups()]


@pytest.mark.parametrize("section", [".debug_info", ".debug_abbrev", ".debug_line"])
def test_damaged_debug_information_leaves_the_functions_names(stand_in, section):
    program = build(SOLVER, stand_in.folder)
    start, size = section_of(program, section)
    data = bytearray(program.read_bytes())
    data[start : start + size] = random.Random(1).randbytes(size)
    program.write_bytes(data)
    recording = stand_in.record(program, **KERNEL)
    assert [frame for stack in recording.stacks() for frame in users_part(stack)] == []
    assert under(recording.stacks(), "main", "step") == 600_000
    recording.assert_nothing_lost()


def test_what_would_decompress_to_too_much_is_refused(stand_in):
    program = build(SOLVER, stand_in.folder, "-gz")
    data = bytearray(program.read_bytes())
    struct.pack_into("Q", data, section_of(program, ".debug_info")[0] + 8, 3 << 30)
    program.write_bytes(data)
    recording = stand_in.record(program, **KERNEL)
    assert_has_only_names(recording)
    assert "over 2 GiB" in recording.warnings[0]


def record_with_reader(stand_in, script, *command):
    """With a copy of the library, beside which that shell script stands for cuflame-dwarf."""
    library = shutil.copy(LIBRARY, stand_in.folder)
    if script:
        (stand_in.folder / "cuflame-dwarf").write_text(f"#!/bin/sh\n{script}\n")
        (stand_in.folder / "cuflame-dwarf").chmod(0o755)
    folder = stand_in.new_folder()
    env = stand_in.environment(CUDA_INJECTION64_PATH=library, CUFLAME_OUTPUT=folder, **KERNEL)
    return Recording(folder, execute(command, env=env))


@pytest.mark.parametrize(("script", "cause"), [("kill -SEGV $$", "ended while"), ("", "cannot find")])
def test_the_job_outlives_the_reader(stand_in, script, cause):
    recording = record_with_reader(stand_in, script, build(SOLVER, stand_in.folder))
    assert_has_only_names(recording)
    (warning,) = recording.warnings
    assert cause in warning


def test_lines_that_come_late_count_from_then_on(stand_in):
    script = f"/bin/sleep 2.5; exec {LIBRARY.with_name('cuflame-dwarf')}"
    recording = record_with_reader(stand_in, script, build(SOLVER, stand_in.folder), 5000)
    stacks = recording.stacks()
    early, late = under(stacks, "step"), under(stacks, frame_at(SOLVER, "main", "// loop"))
    assert (early > 0, late > 0, early + late) == (True, True, 3000 * MS)
    recording.assert_nothing_lost()


def test_the_reader_is_no_child_of_the_job(stand_in):
    library = build(SOLVER, stand_in.folder, "-shared", "-fPIC")
    script = stand_in.script(f"""
import ctypes, os, signal, time
signal.signal(signal.SIGCHLD, lambda *_: print("SIGCHLD"))
ctypes.CDLL({str(library)!r}).main(0, None)
for _ in range(100):
    try:
        print(os.waitpid(-1, os.WNOHANG))
    except ChildProcessError:
        time.sleep(0.01)
""")
    recording = stand_in.record(sys.executable, script, **KERNEL)
    assert recording.process.stdout == ""
    assert under(recording.stacks(), frame_at(SOLVER, "step", "// interior")) == 300_000
    # Python's line stays the user's own, unless they claim the library.
    assert [row["name"] for row in recording.summary["lines"]] == [frame_at(script, "<module>", "CDLL")]
    claimed = json.loads(cuflame("summary", recording.folder, "--json", "--own", "solver").stdout)
    assert frame_at(SOLVER, "step", "// interior") in [row["name"] for row in claimed["lines"]]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_templates_fold_away_but_lambdas_stay(stand_in, compiler):
    recording = stand_in.record(build(LAYERS, stand_in.folder, "-std=c++17", compiler=compiler), **KERNEL)
    filled, each = sorted(recording.stacks(), key=recording.stacks().get)
    assert filled[1:-2] == (frame_at(LAYERS, "app::Grid::relax", "// filled"), "thrust::fill")
    assert each[1:-2] == (
        frame_at(LAYERS, "app::Grid::relax", "// each"),
        frame_at(LAYERS, "app::Grid::relax::lambda::operator()", "// in a lambda"),
    )
    assert any(
        "std::for_each" in frame
        for stack in recording.stacks("--frames", "native")
        for frame in users_part(stack)
    )


@pytest.mark.parametrize(
    ("source", "function", "texts"),
    [
        (SOLVER, "step", ["gpu_wait();", "gpu_spin(300);"]),
        (HEAT, "solver::step", ["call gpu_wait()", 'call gpu_spin(300 + len("..."))']),
    ],
    ids=["c", "fortran"],
)
def test_a_planted_synchronise_is_found_at_its_line(stand_in, source, function, texts):
    recording = stand_in.record(build(source, stand_in.folder), 500, **KERNEL)
    summary = recording.summary
    finding = next(finding for finding in summary["findings"] if finding["kind"] == "synchronise")
    assert finding["name"] == frame_at(source, function, "planted")
    interior = next(row for row in summary["lines"] if row["name"] == frame_at(source, function, "interior"))
    assert ([finding["source"], interior["source"]], interior["file"]) == (texts, str(source))


def test_diff_follows_lines_that_moved_and_no_stale_text_shows(stand_in):
    source = stand_in.folder / "solver.c"
    source.write_text(SOLVER.read_text())
    program = build(source, stand_in.folder)
    before = stand_in.record(program, **KERNEL)
    source.write_text("\n\n" + SOLVER.read_text().replace("300", "900"))
    assert not any("source" in row for row in stand_in.record(program, **KERNEL).summary["lines"])
    after = stand_in.record(build(source, stand_in.folder), **KERNEL)
    changes = cuflame("diff", before.folder, after.folder, "--format", "folded").stdout.splitlines()
    (changed,) = [line for line in changes if len(set(line.split()[-2:])) == 2]
    assert frame_at(source, "step", "// interior") in changed
    assert (len(changes), changed.split()[-2:]) == (3, ["300000", "900000"])


def test_diff_goes_by_functions_where_one_side_has_no_lines(stand_in):
    program = build(SOLVER, stand_in.folder)
    bare = stand_in.record(program, CUFLAME_HOOKS="-dwarf", **KERNEL)
    assert_has_only_names(bare)
    changes = cuflame("diff", bare.folder, stand_in.record(program, **KERNEL).folder, "--format", "folded")
    assert changes.stdout == "main;step;cuLaunchKernel;[GPU] spin 600000 600000\n"


def test_pprof_speedscope_and_traces_have_them(stand_in):
    recording = stand_in.record(build(SOLVER, stand_in.folder), options=["--trace"], **KERNEL)
    halo = frame_at(SOLVER, "clear_halo", "// halo")
    frames = json.loads(cuflame("export", recording.folder, "--format", "speedscope").stdout)["shared"][
        "frames"
    ]
    assert {"name": halo, "file": str(SOLVER), "line": int(halo.split(":")[-1])} in frames
    cuflame("export", recording.folder, "-o", stand_in.folder / "p.pb.gz")
    pprof = gzip.decompress((stand_in.folder / "p.pb.gz").read_bytes())
    assert (b"solver.c:clear_halo" in pprof, halo.encode() in pprof, bytes(SOLVER) in pprof) == (
        True,
        False,
        True,
    )
    assert halo in cuflame("trace", recording.folder).stdout

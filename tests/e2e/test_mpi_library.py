"""libcuflame-mpi.so changes nothing for the program. These need no real MPI."""

import re
import shutil
import sys

import pytest
from harness import BUILD, CUFLAME, LIBRARY, Recording, clean_environment, cuflame, execute

MPI_LIBRARY = LIBRARY.with_name("libcuflame-mpi.so")
HOST = BUILD / "programs/mpi_host"
CALLER = BUILD / "programs/libmpi_caller.so"
SERIAL_CALLER = BUILD / "programs/libserial_mpi_caller.so"
TOOL = BUILD / "programs/libmpi_tool.so"


def record(folder, *command, **variables):
    """With no driver at all. The output must be what it is without cuflame."""
    env = clean_environment(**variables)
    recording = Recording(folder, cuflame("run", "--mpi", "-o", folder, *command, env=env))
    assert recording.process.stdout == execute(command, env=env).stdout
    return recording


def calls(recording):
    return {row["name"]: row["calls"] for row in recording.summary["calls"]}


def test_arguments_results_and_errno_pass_through_and_each_call_counts_once(tmp_path):
    recording = record(tmp_path, HOST, CALLER, "arguments")
    assert "result -7, errno 41" in recording.process.stdout
    assert "abcdefghijkl\n13\n" in recording.process.stdout
    assert calls(recording) == {"MPI_Barrier": 2, "MPI_Sendrecv": 2}
    assert {stack[-2:] for stack in recording.functions("--metric", "host-time")} == {
        ("barrier", "MPI_Barrier"),
        ("arguments", "MPI_Barrier"),
        ("arguments", "MPI_Sendrecv"),
    }
    assert recording.warnings == []
    recording.assert_nothing_lost()


def test_weak_references_find_only_what_mpi_has(tmp_path):
    output = record(tmp_path, HOST, SERIAL_CALLER, "probe", CALLER, "probe").process.stdout
    assert output == "the program lacks MPI_Barrier\nMPI_Probe 0, MPI_Send_c 0\nMPI_Probe 1, MPI_Send_c 0\n"


def test_two_libraries_keep_an_mpi_each(tmp_path):
    recording = record(tmp_path, HOST, *[SERIAL_CALLER, "barrier", CALLER, "barrier"] * 2)
    assert re.findall(r"result (\S+),", recording.process.stdout) == ["1007", "-7"] * 2
    assert calls(recording) == {"MPI_Barrier": 4}


def test_threads_that_begin_together_lose_no_call(tmp_path):
    assert calls(record(tmp_path, HOST, CALLER, "threads")) == {"MPI_Barrier": 20000}


def test_timing_goes_on_after_a_jump_out_of_a_call(tmp_path):
    assert calls(record(tmp_path, HOST, CALLER, "escape")) == {"MPI_Barrier": 2}


def test_a_call_without_any_mpi_fails_and_says_why(stand_in):
    source = "import ctypes; print(ctypes.CDLL(None).MPI_Barrier(0), ctypes.CDLL(None).MPI_Barrier(0))"
    recording = stand_in.record(sys.executable, "-c", source, options=["--mpi"])
    assert recording.process.stdout == "1 1\n"
    assert sum("called MPI_Barrier, which no library" in line for line in recording.warnings) == 1


def test_without_cupti_the_mpi_calls_are_still_recorded(stand_in):
    source = f"barrier = gpu.ctypes.CDLL('{CALLER}').barrier; barrier(); gpu.attach(); gpu.spin(1); barrier()"
    recording = stand_in.record_python(source, options=["--mpi"], CUFLAME_CUPTI="/missing")
    (warning,) = recording.warnings
    assert "recording MPI calls only: cannot load the CUPTI" in warning
    assert calls(recording) == {"MPI_Barrier": 2}


def test_a_process_without_mpi_loads_nothing_more_and_saves_nothing(stand_in):
    recording = stand_in.record("sh", "-c", "cat /proc/self/maps", options=["--mpi"])
    assert set(re.findall(r"libcu\S+", recording.process.stdout)) == {"libcuflame-mpi.so"}
    assert "no blocking MPI call was seen" in recording.warnings[-1]
    assert list(recording.folder.glob("*.json")) == []


@pytest.mark.parametrize(
    ("before", "after"),
    [("", MPI_LIBRARY), (TOOL, f"{TOOL}:{MPI_LIBRARY}"), (f"{MPI_LIBRARY} {TOOL}", f"{MPI_LIBRARY} {TOOL}")],
    ids=["empty", "another", "ours"],
)
def test_ld_preload_keeps_what_it_had(stand_in, before, after):
    recording = stand_in.record("sh", "-c", 'echo "$LD_PRELOAD"', options=["--mpi"], LD_PRELOAD=before)
    assert recording.process.stdout == f"{after}\n"


def test_another_tools_wrapper_still_gets_its_calls(tmp_path):
    recording = record(tmp_path, HOST, CALLER, "barrier", LD_PRELOAD=f"{MPI_LIBRARY}:{TOOL}")
    assert "the other tool" in recording.process.stdout
    assert calls(recording) == {"MPI_Barrier": 1}


def test_without_the_launcher(tmp_path):
    env = clean_environment(LD_PRELOAD=MPI_LIBRARY, CUFLAME_OUTPUT=tmp_path)
    execute([HOST, CALLER, "barrier"], env=env)
    assert list(tmp_path.iterdir()) == []
    execute([HOST, CALLER, "barrier"], env=env | {"CUDA_INJECTION64_PATH": str(LIBRARY)})
    assert calls(Recording(tmp_path)) == {"MPI_Barrier": 1}


def test_without_libcuflame_the_calls_still_work(tmp_path):
    env = clean_environment(LD_PRELOAD=shutil.copy(MPI_LIBRARY, tmp_path))
    result = execute([HOST, CALLER, "arguments"], env=env)
    assert result.stdout == execute([HOST, CALLER, "arguments"]).stdout
    (warning,) = result.stderr.splitlines()
    assert f"not recording MPI calls: cannot find {tmp_path}/libcuflame.so" in warning


@pytest.mark.parametrize("name", ["a b", "a:b"])
def test_a_path_that_ld_preload_cannot_hold_is_refused(tmp_path, name):
    for file, folder in ((CUFLAME, "bin"), (LIBRARY, "lib"), (MPI_LIBRARY, "lib")):
        (tmp_path / name / folder).mkdir(parents=True, exist_ok=True)
        shutil.copy(file, tmp_path / name / folder)
    result = execute([tmp_path / name / "bin/cuflame", "run", "--mpi", "echo", "ran"], status=2, cwd=tmp_path)
    assert result.stdout == ""
    assert "without a space or a colon" in result.stderr


def test_it_needs_only_glibc_and_exports_only_mpis_names():
    needed = re.findall(r"NEEDED\s+(?!ld-linux)(\S+)", execute(["objdump", "-p", MPI_LIBRARY]).stdout)
    assert needed == ["libc.so.6"]
    exported = execute(["nm", "-D", "--defined-only", "--format=just-symbols", MPI_LIBRARY]).stdout.split()
    assert [name for name in exported if not re.fullmatch(r"MPI_\w+|mpi_\w+_", name)] == ["__gmon_start__"]

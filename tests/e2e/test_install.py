"""Each way of installing gives a cuflame that records, away from the checkout."""

import re
import sys
import zipfile

import pytest
from harness import BUILD, DRIVER_API, LIBRARY, ROOT, Recording, execute, under

MPI_HOST = [BUILD / "programs/mpi_host", BUILD / "programs/libmpi_caller.so"]


def assert_records(stand_in, program):
    execute(
        [program, "run", "-o", "out", *DRIVER_API, "ratio"], env=stand_in.environment(), cwd=stand_in.folder
    )
    recording = Recording(stand_in.folder / "out")
    assert {stack[1].rsplit(":", 1)[0] for stack in recording.stacks()} == {
        "driver_api.c:heavy",
        "driver_api.c:light",
    }
    execute([program, "run", "--mpi", "-o", "out", *MPI_HOST, "arguments"], cwd=stand_in.folder)
    assert under(recording.functions("--metric", "host-time"), "arguments", "MPI_Sendrecv") > 0
    report = execute([program, "doctor"], env=stand_in.environment(COLUMNS=1000)).stdout
    assert f"libcuflame: {stand_in.folder}" in report
    return report


def pip_install(stand_in, *arguments):
    environment = stand_in.folder / "env"
    execute([sys.executable, "-m", "venv", "--without-pip", environment])
    execute([sys.executable, "-m", "pip", "--python", environment / "bin/python", "install", *arguments])
    return environment


def test_the_wheel(stand_in, wheel):
    environment = pip_install(stand_in, "--no-index", wheel)
    assert "libcuflame-unwind.so" in assert_records(stand_in, environment / "bin/cuflame")
    source = "import cuflame; assert cuflame.library_path().exists(); print(cuflame.__version__)"
    version = execute([environment / "bin/python", "-c", source], cwd="/").stdout
    assert execute([environment / "bin/cuflame", "--version"]).stdout == f"cuflame {version}"


def test_the_wheel_is_tagged_for_the_glibc_it_needs(wheel, tmp_path):
    zipfile.ZipFile(wheel).extractall(tmp_path)
    binaries = [*tmp_path.glob("cuflame/lib/*"), *tmp_path.glob("*.data/scripts/*")]
    needed = max(map(int, re.findall(r"GLIBC_2\.(\d+)", execute(["objdump", "-p", *binaries]).stdout)))
    tagged = int(re.search(r"-py3-none-manylinux_2_(\d+)_", wheel.name)[1])
    assert needed <= tagged <= needed + 1  # not every glibc has a tag


@pytest.mark.full
def test_a_git_url_without_a_toolkit(stand_in):
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    setting = "--config-settings=cmake.define.CUFLAME_USE_TOOLKIT=OFF"  # Debian 12's pip lacks -C
    environment = pip_install(stand_in, setting, f"git+{ROOT.as_uri()}")
    assert_records(stand_in, environment / "bin/cuflame")


def test_cmake_install(stand_in):
    prefix = stand_in.folder / "prefix"
    execute(["cmake", "--install", BUILD, "--prefix", prefix])
    assert sorted(path.name for path in prefix.rglob("*") if path.is_file()) == [
        "cuflame",
        "cuflame-dwarf",
        "cuflame.h",
        "libcuflame-mpi.so",
        "libcuflame.so",
    ]
    assert_records(stand_in, prefix / "bin/cuflame")


def test_missing_packages_are_named_with_their_command(tmp_path):
    blind = [f"-DCMAKE_FIND_ROOT_PATH={tmp_path}", "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY"]
    result = execute(["cmake", "-S", ROOT, "-B", tmp_path, "-G", "Ninja", *blind], status=1)
    assert "apt-get install libjansson-dev libiberty-dev libunwind-dev libcurl4-openssl-dev" in result.stderr


def test_the_library_needs_only_glibc_and_exports_only_its_own():
    assert re.findall(r"NEEDED\s+(?!ld-linux)(\S+)", execute(["objdump", "-p", LIBRARY]).stdout) == [
        "libc.so.6"
    ]
    exported = execute(["nm", "-D", "--defined-only", "--format=just-symbols", LIBRARY]).stdout.split()
    public = [name for name in exported if not name.startswith("cuflame_py_")]
    assert public == [
        "InitializeInjection",
        "InitializeInjectionNvtx2",
        "InitializeInjectionNvtxExtension",
        "cuflame_mpi_listener",
        "cuflame_start",
        "cuflame_stop",
        "cuflame_version",
    ]

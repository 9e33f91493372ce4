"""Builds the programs, and checks lines against binutils'."""

import json
import re
from pathlib import Path

from harness import BUILD, PROGRAMS, cuflame, execute, need_program

SOURCES = Path(__file__).parent / "programs"
COMPILERS = {".c": "gcc", ".cpp": "g++", ".f90": "gfortran"}
KERNEL = {"SPIN_PTX": PROGRAMS / "spin.ptx"}


def build(source, folder, *flags, compiler=None, name=None):
    """The driver's wrapper is installed like a library."""
    wrapper = folder / "site-packages/libdriver.so"
    driver = BUILD / "fake_cuda"
    if not wrapper.exists():
        wrapper.parent.mkdir()
        execute(["gcc", "-shared", "-fPIC", SOURCES / "driver.c", "-o", wrapper, driver / "libcuda.so.1"])
    program = folder / (name or source.stem)
    compiler = need_program(compiler or COMPILERS[source.suffix])
    linking = ["-o", program, wrapper, f"-Wl,-rpath-link,{driver}"]
    execute([compiler, "-O2", "-g", "-I", SOURCES, *flags, source, *linking], cwd=folder)
    return program


def chains_by_addr2line(program):
    """For each call in the program, its files' names and lines, outermost first."""
    listing = execute(["objdump", "--disassemble", "--no-show-raw-insn", program]).stdout
    returns = re.findall(r"(?m)\t(?:call|blr?)\s.*\n +([0-9a-f]+):", listing)
    asked = "".join(f"{int(address, 16) - 1:#x}\n" for address in returns)
    answers = execute(["addr2line", "-a", "-i", "-s", "-e", program], input=asked).stdout
    return {
        tuple(reversed(re.findall(r"(?m)^(\S+):(\d+)", part))) for part in re.split(r"(?m)^0x.*$", answers)
    }


def assert_agrees_with_addr2line(recording, program):
    """The program's part of each stack is a series of whole chains."""
    chains = chains_by_addr2line(program) - {()}
    profile = json.loads(cuflame("export", recording.folder, "--format", "json").stdout)
    frames, strings = profile["frames"], profile["strings"]
    paths = [()]
    for parent, frame in zip(profile["stacks"]["parent"], profile["stacks"]["frame"]):
        place = (Path(strings[frames["file"][frame]]).name, str(frames["line"][frame]))
        is_its = [strings[frames[key][frame]] for key in ("kind", "library")] == ["native", str(program)]
        paths.append(paths[parent] + (place,) * is_its)
    checked = {paths[stack] for stack in profile["samples"]["stack"]} - {()}
    assert checked
    for path in checked:
        ends = {0}
        for end in range(1, len(path) + 1):
            if any(path[start:end] in chains for start in ends):
                ends.add(end)
        assert len(path) in ends, path
    return checked


def users_part(stack):
    return [frame for frame in stack if re.search(r":\d+$", frame)]
